"""A local worker: reads calls from stdin, answers on stdout, and ends when stdin does."""

import os
import pickle
import queue
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from gazesmith.farm.calls import answer_call

_GRACE_S = 5.0  # for a task to delete its scratch files, once its coordinator has gone


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Keep both pipes from whatever a task reads, prints or starts.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)

    calls: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    dismissed = threading.Event()
    threading.Thread(target=_listen, args=(requests, calls, dismissed), daemon=True).start()
    with suppress(OSError), replies:
        for call in iter(calls.get, None):
            pickle.dump(answer_call(call, dismissed.is_set), replies)
            replies.flush()


def _listen(
    requests: BinaryIO, calls: "queue.SimpleQueue[bytes | None]", dismissed: threading.Event
) -> None:
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        while True:
            calls.put(pickle.load(requests))
    dismissed.set()
    calls.put(None)
    time.sleep(_GRACE_S)
    os._exit(1)


if __name__ == "__main__":
    main()
