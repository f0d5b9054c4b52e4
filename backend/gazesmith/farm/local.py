"""Workers on this machine, each with its own pipes: calls come on stdin, and answers go on stdout.

A worker that dies is replaced alone, and all of them end when their stdin does. The standard
library's pool fails every task when one worker dies, and its workers outlive a killed parent.
pebble's (5.2.3) share one pipe and one lock, so a worker killed while answering stalls the rest.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

from gazesmith.core.errors import GazesmithError
from gazesmith.farm.calls import Answer, answer_call, lost_worker
from gazesmith_blender.core import system

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
}
# Or glibc hands each picture's arrays back to the system, and pays to have them zeroed again.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(1 << 27), "MALLOC_MMAP_THRESHOLD_": str(1 << 25)}
GRACE_S = 5.0  # for a task to delete its scratch files, once its coordinator has gone

_TRIES = 3
_WAIT_S = 0.5


class LocalPool:
    """Each worker is fed by a thread of ours, and starts when there is work for it."""

    def __init__(self, workers: int) -> None:
        self.capacity = 2 * workers
        self._calls: queue.SimpleQueue[tuple[int, bytes] | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[tuple[int, Answer]] = queue.SimpleQueue()
        self._workers = [_Worker() for _ in range(workers)]
        for worker in self._workers:
            threading.Thread(target=self._feed, args=(worker,), daemon=True).start()

    def submit(self, ticket: int, call: bytes) -> None:
        self._calls.put((ticket, call))

    def collect(self) -> tuple[int, Answer] | None:
        try:
            return self._answers.get(timeout=_WAIT_S)  # Windows hears Ctrl-C only between waits
        except queue.Empty:
            return None

    def close(self) -> None:
        for worker in self._workers:
            worker.dismiss()
            self._calls.put(None)
        for worker in self._workers:
            worker.wait()

    def _feed(self, worker: "_Worker") -> None:
        for ticket, call in iter(self._calls.get, None):
            try:
                answer = worker.ask(call)
            except Exception as error:  # left here, it would keep the caller waiting for ever
                answer = Answer(error=GazesmithError(f"Cannot run a worker: {error}."))
            self._answers.put((ticket, answer))


class _Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._dismissed = False
        self._lock = threading.Lock()

    def ask(self, call: bytes) -> Answer:
        for _ in range(_TRIES):
            with self._lock:
                if self._dismissed:
                    break
                process = self._process = self._process or _start_worker()
            assert process.stdin and process.stdout
            try:
                pickle.dump(call, process.stdin)
                process.stdin.flush()
                return pickle.load(process.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                process.kill()
                with suppress(OSError), process:
                    self._process = None
        return lost_worker()

    def dismiss(self) -> None:
        with self._lock, suppress(OSError):
            self._dismissed = True
            if (process := self._process) and process.stdin:
                process.stdin.close()

    def wait(self) -> None:
        if (process := self._process) and process.stdout:
            process.wait()
            process.stdout.close()


def _start_worker() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import work; work()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=_KEEP_MEMORY | os.environ | ONE_THREAD,
        start_new_session=True,  # Ctrl-C is for the coordinator, which then dismisses us
    )


def work() -> None:
    """A worker's whole life."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Keep both pipes from whatever a task reads, prints or starts.
    requests, replies = system.take_stdin(), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    calls: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    dismissed = threading.Event()

    def listen() -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            while True:
                calls.put(pickle.load(requests))
        dismissed.set()
        calls.put(None)
        time.sleep(GRACE_S)
        os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    with suppress(OSError), replies:
        for call in iter(calls.get, None):
            pickle.dump(answer_call(call, dismissed.is_set), replies)
            replies.flush()
