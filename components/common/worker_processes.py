"""Run work in processes of its own, so that a decoder that crashes or hangs costs one file.

concurrent.futures and joblib cannot do this: there, one crash breaks the whole pool without saying which file caused
it, and a single task cannot be ended for its time or its memory.
"""

import math
import multiprocessing
import signal
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import psutil

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.parallel import in_threads

Item = TypeVar("Item")
Result = TypeVar("Result")
FAULTS = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGFPE, -signal.SIGILL}
FILE_SECONDS, POLL_SECONDS = 3600, 0.02
GRACE_SECONDS = 3  # for cancelled work to end by itself, since a new worker costs as much


@dataclass(frozen=True)
class Crash:
    """In place of a result: the file brought its process down."""

    cause: str


class WorkerKilledError(ReelgateError):
    """Ended from outside, so it says nothing about the file."""


class Worker:
    """A forked copy of a process that has imported the module `preload`, so only the first is slow to start."""

    def __init__(self, preload: str) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([preload])
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        self._abandoned = False
        theirs.close()

    @property
    def alive(self) -> bool:
        return not self._abandoned and self._process.is_alive()

    def call(
        self,
        work: Callable[..., Result],
        *arguments: Any,
        seconds: float = FILE_SECONDS,
        most_bytes: float = math.inf,
        cancelled: Callable[[], bool] | None = None,
    ) -> Result | Crash:
        """Raises what the work raised. After a crash, this worker is of no more use."""
        try:
            self._pipe.send((work, arguments))
            if cause := self._wait(seconds, most_bytes, cancelled):
                self.stop()
                return Crash(cause)
            result, error = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            if self._abandoned:
                raise InterruptedError from None
            if (status := self._process.exitcode) in FAULTS:
                return Crash("it crashes the decoder. Convert it to H.264.")
            message = f"A worker process was ended (status {status}), perhaps for want of memory. Free some."
            raise WorkerKilledError(message) from None
        if error:
            raise error
        return result

    def memory(self) -> int:
        """Its own bytes, without the libraries that it shares."""
        with suppress(psutil.Error):
            used = psutil.Process(self._process.pid).memory_info()
            return used.rss - getattr(used, "shared", 0)
        return 0

    def _wait(self, seconds: float, most_bytes: float, cancelled: Callable[[], bool] | None) -> str | None:
        """Why it has to be stopped, if it has."""
        started = time.monotonic()
        while not self._pipe.poll(seconds if most_bytes == math.inf and not cancelled else POLL_SECONDS):
            if cancelled and cancelled() and time.monotonic() - started > GRACE_SECONDS:
                self.stop()
                raise InterruptedError
            if time.monotonic() - started >= seconds:
                return f"it was not read within {seconds:g} s. Convert it to H.264, or cut it into parts."
            if self.memory() > most_bytes:
                return "it takes more memory to decode than one file may have. Scale it down, or convert it to H.264."
        return None

    def abandon(self) -> None:
        """From another thread than the one that waits for it."""
        self._abandoned = True
        self._process.kill()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()


def warm_up(preload: str) -> None:
    """Have that module imported for the workers while this process does something else."""
    forkserver.set_forkserver_preload([preload])
    forkserver.ensure_running()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends us
    with suppress(EOFError, ConnectionError):
        while True:
            work, arguments = pipe.recv()
            answer: tuple[Any, Exception | None]
            try:
                answer = work(*arguments), None
            except Exception as error:
                error.add_note(traceback.format_exc())
                answer = None, error
            pipe.send(answer)


_idle: list[Worker] = []


def isolated(
    work: Callable[[Item], Result], item: Item, preload: str, busy: set[Worker] | None = None
) -> Result | Crash:
    """A file gets a second try before it is blamed. Its worker is in `busy` meanwhile."""
    busy = set() if busy is None else busy

    def attempt() -> Result | Crash:
        worker = _idle_worker() or Worker(preload)
        busy.add(worker)
        try:
            return worker.call(work, item)
        finally:
            busy.discard(worker)
            if worker.alive:
                _idle.append(worker)

    with suppress(WorkerKilledError):
        if not isinstance(result := attempt(), Crash):
            return result
    return attempt()


def _idle_worker() -> Worker | None:
    with suppress(IndexError):
        while not (worker := _idle.pop()).alive:
            pass
        return worker
    return None


def module_of(work: Callable) -> str:
    return getattr(work, "func", work).__module__


def in_processes(work: Callable[[Item], Result], items: Iterable[Item], workers: int = 0) -> Iterator[Result | Crash]:
    """Like `in_threads`, with a process for each core."""
    busy: set[Worker] = set()
    try:
        yield from in_threads(lambda item: isolated(work, item, module_of(work), busy), items, workers, wait=False)
    finally:
        for worker in list(busy):  # after an error or Ctrl-C
            worker.abandon()
