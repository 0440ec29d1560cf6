"""Work on many files with every core. Results come in order, and only a little ahead of their reader."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
TRANSFERS = 8  # files on their way to or from a remote at once
MOST_WORKERS = 8  # by default, of those that each hold a model
SCHEDULER_LIMITS = ("SLURM_CPUS_PER_TASK", "NSLOTS", "PBS_NP", "NCPUS", "LSB_DJOB_NUMPROC")


def cores() -> int:
    """Those that we may use, by our affinity and by a container's or a batch scheduler's limit."""
    from joblib import cpu_count  # reads the control groups, which Python does not

    granted = [int(value) for name in SCHEDULER_LIMITS if (value := os.environ.get(name, "")).isdigit() and int(value)]
    return min([cpu_count(), *granted])


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int = 0, wait: bool = True
) -> Iterator[Result]:
    """For work that is mostly in FFmpeg, OpenCV, PyTorch or hashlib, which release the interpreter lock.

    With `wait`, the work that has begun is finished after an error or Ctrl-C. Executor.map (before Python 3.14) and
    joblib do not pause for a slow reader, so their results would fill the memory.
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
        pool.shutdown(wait=wait, cancel_futures=True)
