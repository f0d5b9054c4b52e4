"""Long work on the main thread, as a generator of its progress from 0 to 1.

A click takes a few steps at a time, and a script takes them all. Closing the generator cancels.
Between steps the user may delete anything, so hold only names and data-blocks across a `yield`:
a freed data-block raises ReferenceError, where a freed bone or shape key crashes Blender.
"""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from typing import TypeVar

from .errors import AddonError

Item = TypeVar("Item")
Result = TypeVar("Result")
Steps = Generator[float, None, Result]

_WAIT_S = 0.02


def finish(steps: Steps[Result], progress: Callable[[float], None] | None = None) -> Result:
    """Take every step now. Raising from `progress` cancels."""
    with closing(steps):
        try:
            while True:
                done = next(steps)
                if progress:
                    progress(done)
        except StopIteration as end:
            return end.value


def within(start: float, stop: float, steps: Steps[Result]) -> Steps[Result]:
    """The same work, as one stretch of a longer one."""
    with closing(steps):
        try:
            while True:
                yield start + (stop - start) * next(steps)
        except StopIteration as end:
            return end.value


def in_background(work: Callable[[Callable[[float], None]], Result]) -> Steps[Result]:
    """Wait for `work(progress)`, which runs on another thread and must not touch bpy."""
    done, abandoned = 0.0, False

    def progress(fraction: float) -> None:
        nonlocal done
        if abandoned:
            raise AddonError("Cancelled.")
        done = fraction

    worker = ThreadPoolExecutor(1, "gazesmith")
    try:
        future = worker.submit(work, progress)
        while wait([future], _WAIT_S).not_done:
            yield done
        return future.result()
    finally:
        abandoned = True
        worker.shutdown(wait=False)


def for_each(items: Sequence[Item], work: Callable[[Item], Result]) -> Steps[list[Result]]:
    """One step for each item."""
    results = []
    for item in items:
        results.append(work(item))
        yield len(results) / len(items)
    return results
