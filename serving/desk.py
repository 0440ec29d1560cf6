"""Admit uploads to a bounded queue, and hand them to the workers."""

import asyncio
import errno
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastapi import HTTPException, Request

from reelgate.components.common.errors import ReelgateError
from reelgate.serving.pool import Asked
from reelgate.serving.runtime import Runtime
from reelgate.serving.uploads import Upload, receive

logger = logging.getLogger(__name__)


class Desk:
    """Used from the event loop alone, so its counts need no lock."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.settings = runtime, runtime.settings
        workers = self.settings.worker_count
        self._room = {"requests": workers + self.settings.queue, "jobs": self.settings.jobs}
        self._taken = dict.fromkeys(self._room, 0)
        self._threads, self.workers = ThreadPoolExecutor(workers + self.settings.jobs), asyncio.Semaphore(workers)

    async def answer(self, request: Request, explain: bool = False) -> dict[str, Any]:
        upload, left = await self.admit("requests", request), threading.Event()
        # Once the body is read, the next message is that the client has gone. Its worker is then freed.
        (watching := asyncio.ensure_future(request.receive())).add_done_callback(lambda _: left.set())
        try:
            async with self.workers:
                return await self.decide(upload, Asked(explain), self.settings.timeout_seconds, left)
        finally:
            watching.cancel()
            self.leave("requests", upload)

    async def preview(self, path: Path) -> dict[str, Any]:
        async with self.workers:
            return await self.in_thread(self.runtime.preview, path)

    async def admit(self, kind: str, request: Request) -> Upload:
        """Before a byte of the upload is read, so that a refusal is quick."""
        if not self.runtime.production.version:
            raise _busy(503, "No model is loaded yet.")
        if self._taken[kind] >= self._room[kind]:
            raise _busy(429, f"The service has {self._taken[kind]} {kind} in hand, which is its limit.")
        self.count(kind, 1)
        try:
            with _as_http():
                return await receive(request, self.runtime.scratch / "uploads", self.runtime.setup.max_upload_mb)
        except BaseException:
            self.count(kind, -1)
            raise

    async def decide(self, upload: Upload, asked: Asked, seconds: float, cancelled: threading.Event) -> dict[str, Any]:
        return await self.in_thread(self.runtime.decide, upload, asked, seconds, cancelled)

    async def in_thread(self, work: Callable[..., Any], *arguments: Any) -> Any:
        with _as_http():
            return await asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)

    def leave(self, kind: str, upload: Upload) -> None:
        upload.path.unlink(missing_ok=True)
        self.count(kind, -1)

    def count(self, kind: str, change: int) -> None:
        self._taken[kind] += change
        self.runtime.metrics.admitted.labels(kind).set(self._taken[kind])


def _busy(status: int, cause: str) -> HTTPException:
    return HTTPException(status, f"{cause} Try again shortly.", {"Retry-After": "2"})


@contextmanager
def _as_http() -> Iterator[None]:
    try:
        yield
    except HTTPException:
        raise
    except InterruptedError:
        raise HTTPException(408, "It was cancelled, or its client left.") from None
    except ReelgateError as error:
        raise _busy(503, str(error)) from None
    except Exception as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise _busy(503, "The service's disk is full.") from None
        logger.exception("A request failed")
        raise HTTPException(500, "This is a fault in reelgate. The service's log has the cause.") from None
