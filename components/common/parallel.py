"""Work on many files with every core. Results come in order, and only a little ahead of their reader."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
TRANSFERS = 8  # files on their way to or from a remote at once


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int = 0, patient: bool = True
) -> Iterator[Result]:
    """For work that is mostly in FFmpeg, OpenCV, PyTorch or hashlib, which release the interpreter lock.

    After an error or Ctrl-C, a patient caller lets the work that has begun finish.
    """
    workers = workers or cores()
    pool, pending = ThreadPoolExecutor(workers), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=patient, cancel_futures=True)
