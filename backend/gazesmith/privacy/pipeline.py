"""Working on a video's next few frames while one is written. Memory stays flat."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits

Key = TypeVar("Key")
Given = TypeVar("Given")
Made = TypeVar("Made")

_WORKERS = min(os.cpu_count() or 1, 4)  # more would only wait for the stages that run in order


@contextmanager
def workers() -> Iterator[ThreadPoolExecutor]:
    """PyTorch and BLAS keep to one core in each. Their threads would spin on the others' cores."""
    usual = torch.get_num_threads()
    pool = ThreadPoolExecutor(_WORKERS, initializer=_keep_to_one_core)
    try:
        with threadpool_limits(1, "blas"):
            yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(usual)  # which is also the default for threads yet to start


def ahead(
    pool: ThreadPoolExecutor, work: Callable[[Given], Made], items: Iterable[tuple[Key, Given]]
) -> Iterator[tuple[Key, Made]]:
    """Each key with what `work` made of its item, in order."""
    waiting: deque[tuple[Key, Future[Made]]] = deque()
    for key, item in items:
        waiting.append((key, pool.submit(work, item)))
        if len(waiting) > _WORKERS:
            oldest, made = waiting.popleft()
            yield oldest, made.result()
    yield from ((key, made.result()) for key, made in waiting)


def _keep_to_one_core() -> None:
    torch.get_num_threads()  # a thread's first call resets its count
    torch.set_num_threads(1)
