"""Admit uploads to a bounded queue, and hand them to the workers."""

import asyncio
import errno
import logging
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from fastapi import HTTPException, Request

from reelgate.components.common.errors import ReelgateError
from reelgate.serving.runtime import Runtime
from reelgate.serving.uploads import Upload, receive

logger = logging.getLogger(__name__)
RESULT_SECONDS, MOST_RESULTS = 3600, 1000  # of finished jobs


class Desk:
    """Used from the event loop alone, so its counts need no lock."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.settings = runtime, runtime.settings
        workers = self.settings.worker_count
        self._room = {"requests": workers + self.settings.queue, "jobs": self.settings.jobs}
        self._taken = dict.fromkeys(self._room, 0)
        self._threads, self._workers = ThreadPoolExecutor(workers), asyncio.Semaphore(workers)
        self._job_workers = asyncio.Semaphore(max(1, workers - 1))  # one stays free for requests
        self._jobs: dict[str, dict[str, Any]] = {}
        self._finished: dict[str, float] = {}
        self._tasks: set[asyncio.Task] = set()

    async def answer(self, request: Request, explain: bool = False) -> dict[str, Any]:
        upload = await self._admit("requests", request)
        try:
            async with self._workers:
                if await request.is_disconnected():
                    raise HTTPException(408, "The client left while its upload waited.")
                return await self._decide(upload, explain, self.settings.timeout_seconds)
        finally:
            self._leave("requests", upload)

    async def submit(self, request: Request) -> dict[str, Any]:
        upload = await self._admit("jobs", request)
        name = uuid.uuid4().hex
        job = self._jobs[name] = {"id": name, "status": "waiting", "result": None}
        self._tasks.add(task := asyncio.create_task(self._run(job, upload)))
        task.add_done_callback(self._tasks.discard)
        return dict(job)

    def job(self, name: str) -> dict[str, Any]:
        self._forget()
        if name not in self._jobs:
            raise HTTPException(404, "There is no such job. Results are kept for an hour, and not across a restart.")
        return self._jobs[name]

    async def _run(self, job: dict[str, Any], upload: Upload) -> None:
        try:
            async with self._job_workers, self._workers:
                job["status"] = "running"
                job["result"] = await self._decide(upload, False, self.settings.job_timeout_seconds)
        except HTTPException as error:
            job["result"] = {"file": upload.name, "error": error.detail}
        finally:
            self._leave("jobs", upload)
        job["status"] = "failed" if "error" in job["result"] else "done"
        self._finished[job["id"]] = time.monotonic()
        self._forget()

    async def _admit(self, kind: str, request: Request) -> Upload:
        """Before a byte of the upload is read, so that a refusal is quick."""
        if not self.runtime.production.version:
            raise _busy(503, "No model is loaded yet.")
        if self._taken[kind] >= self._room[kind]:
            raise _busy(429, f"The service has {self._taken[kind]} {kind} in hand, which is its limit.")
        self._count(kind, 1)
        try:
            with _as_http():
                return await receive(request, self.runtime.scratch / "uploads", self.runtime.setup.max_upload_mb)
        except BaseException:
            self._count(kind, -1)
            raise

    async def _decide(self, upload: Upload, explain: bool, seconds: float) -> dict[str, Any]:
        with _as_http():
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._threads, self.runtime.decide, upload, explain, seconds)

    def _leave(self, kind: str, upload: Upload) -> None:
        upload.path.unlink(missing_ok=True)
        self._count(kind, -1)

    def _count(self, kind: str, change: int) -> None:
        self._taken[kind] += change
        self.runtime.metrics.admitted.labels(kind).set(self._taken[kind])

    def _forget(self) -> None:
        for name, finished in list(self._finished.items()):
            if len(self._finished) <= MOST_RESULTS and time.monotonic() - finished < RESULT_SECONDS:
                return
            del self._jobs[name], self._finished[name]


def _busy(status: int, cause: str) -> HTTPException:
    return HTTPException(status, f"{cause} Try again shortly.", {"Retry-After": "2"})


@contextmanager
def _as_http() -> Iterator[None]:
    try:
        yield
    except HTTPException:
        raise
    except ReelgateError as error:
        raise _busy(503, str(error)) from None
    except Exception as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise _busy(503, "The service's disk is full.") from None
        logger.exception("A request failed")
        raise HTTPException(500, "This is a fault in reelgate. The service's log has the cause.") from None
