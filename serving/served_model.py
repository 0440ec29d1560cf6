"""The model in a role, production or shadow, which is swapped without a restart."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from reelgate.components.common.errors import ReelgateError
from reelgate.serving.pool import Pool

logger = logging.getLogger(__name__)
RETRY_SECONDS = 8  # after a failed swap: the files may have been restored


class ServedModel:
    def __init__(self, load: Callable[[str], Pool]) -> None:
        self._load, self._lock = load, threading.Lock()
        self._pool: Pool | None = None
        self._failed: tuple[str | None, float] = None, 0.0
        self.problem: str | None = None

    @property
    def version(self) -> str | None:
        return pool.version if (pool := self._pool) else None

    def switch_to(self, wanted: str | None) -> None:
        """If any step fails, the current model stays."""
        if wanted == self.version:
            self.problem = None
            return
        if wanted and wanted == self._failed[0] and time.monotonic() < self._failed[1]:
            return
        try:
            pool = self._load(wanted) if wanted else None
        except Exception as error:
            cause = str(error) if isinstance(error, ReelgateError) else f"{type(error).__name__}: {error}"
            if (problem := f"{wanted} cannot be used. {cause}") != self.problem:
                logger.exception(problem)
            self.problem, self._failed = problem, (wanted, time.monotonic() + RETRY_SECONDS)
            return
        with self._lock:
            old, self._pool, self.problem, self._failed = self._pool, pool, None, (None, 0.0)
        if old:
            old.release()

    @contextmanager
    def using(self) -> Iterator[Pool | None]:
        """A request finishes on the model that it began with."""
        with self._lock:
            if pool := self._pool:
                pool.acquire()
        try:
            yield pool
        finally:
            if pool:
                pool.release()
