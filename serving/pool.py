"""One model in worker processes. A file that crashes or hangs a worker fails its own request and no other.

BentoML's workers cannot do this. Each also holds connections, is not stopped when a request runs out of time, and loads
its model only once.
"""

import itertools
import math
import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.worker_processes import Crash, Worker
from reelgate.components.common.workspace import CARD, PROBE, PROBE_ANSWER, WEIGHTS

SCORING = "reelgate.serving.scoring"
LOAD_SECONDS = 300
MODEL_FILES = (CARD, WEIGHTS, PROBE, PROBE_ANSWER)


class ScoreOptions(NamedTuple):
    """What is wanted besides the verdict."""

    explain: bool = False
    preview: bool = False
    progress: bool = False  # in a file beside the upload


class Scored(NamedTuple):
    answer: dict[str, Any]
    properties: dict[str, Any]  # of the file; empty if it could not be read


class Pool:
    def __init__(
        self, source: Path, version: str, size: int, scratch: Path, niceness: int = 0, file_bytes: float = math.inf
    ) -> None:
        """Every worker has loaded the model and scored its probe when this returns."""
        self.version, self._niceness, self._file_bytes = version, niceness, file_bytes
        self._idle_bytes = 0  # of a worker that has just loaded the model
        self._lock, self._users = threading.Lock(), 1  # whoever made it is the first
        self._numbers = itertools.count()  # of its workers, which take the GPUs in turn
        self._idle: list[Worker] = []
        # Our own copy, so that a worker can be replaced whatever becomes of the stored model.
        self._folder = Path(tempfile.mkdtemp(dir=scratch))
        try:
            for name in MODEL_FILES:
                if (source / name).exists():
                    shutil.copyfile(source / name, self._folder / name)
            list(in_threads(lambda _: self._idle.append(self._start()), range(size), size))
        except BaseException:
            self.release()
            raise

    def acquire(self) -> None:
        with self._lock:
            self._users += 1

    def release(self) -> None:
        """The workers end when the last user has released the pool."""
        with self._lock:
            self._users -= 1
            if not self._users:
                while self._idle:
                    self._idle.pop().stop()
                shutil.rmtree(self._folder, ignore_errors=True)

    def score(
        self, path: Path, name: str, options: ScoreOptions, seconds: float, cancelled: Callable[[], bool] | None = None
    ) -> Scored:
        """Raises InterruptedError once it is cancelled."""
        result = self.call(seconds, "score", self._folder, self.version, path, name, options, cancelled=cancelled)
        if isinstance(result, Crash):
            return Scored({"file": name, "error": f"{name}: {result.cause}"}, {})
        return Scored(*result)

    def call(self, seconds: float, *request: Any, cancelled: Callable[[], bool] | None = None) -> Any:
        """A function of the scoring module. Callers have acquired the pool, and are never more than its size."""
        if cancelled and cancelled():
            raise InterruptedError
        with self._lock:
            worker = self._idle.pop() if self._idle else None
        if not worker or not worker.alive:
            worker = self._start()
        try:
            most = self._idle_bytes + self._file_bytes
            return worker.call(_call, *request, seconds=seconds, most_bytes=most, cancelled=cancelled)
        finally:
            if worker.alive:
                with self._lock:
                    self._idle.append(worker)

    def _start(self) -> Worker:
        worker = Worker(SCORING)
        try:
            worker.call(os.nice, self._niceness)
            outcome = worker.call(
                _call, "load_and_probe", self._folder, self.version, next(self._numbers), seconds=LOAD_SECONDS
            )
            if isinstance(outcome, Crash):
                raise ReelgateError(f"{self.version} crashes or hangs on its probe. Use another model.")
        except BaseException:
            worker.stop()
            raise
        self._idle_bytes = max(self._idle_bytes, worker.memory())
        return worker


def _call(name: str, *arguments: Any) -> Any:
    return getattr(import_module(SCORING), name)(*arguments)
