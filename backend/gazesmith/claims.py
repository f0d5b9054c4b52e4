"""Keeping two runs out of one folder. The system frees a claim when its process dies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gazesmith.errors import GazesmithError

LOCK_NAME = ".gazesmith.lock"
_WAIT_S = 0.2


@contextmanager
def claim_folder(folder: Path) -> Iterator[None]:
    """Make `folder` if need be, and refuse it if another run is writing there."""

    def refuse() -> None:
        raise GazesmithError(
            f"Another run is writing in {folder}. Wait for it to end, or choose another folder."
        )

    with claim(folder / LOCK_NAME, refuse):
        yield


def check_unclaimed(folder: Path) -> None:
    """Refuse early what `claim_folder` would refuse later. Makes no folder."""
    if (folder / LOCK_NAME).exists():
        with claim_folder(folder):
            pass


@contextmanager
def claim(path: Path, while_taken: Callable[[], None]) -> Iterator[None]:
    """Hold the lock file `path`. Raising from `while_taken` gives up waiting for it."""
    lock = FileLock(path)
    while not lock.is_locked:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=_WAIT_S)
        except Timeout:
            while_taken()
        except OSError as error:
            raise GazesmithError(
                f"Cannot write in {path.parent}: {error.strerror or error}. "
                "Choose a folder that you can write to and that has room."
            ) from None
    try:
        yield
    finally:
        lock.release()
