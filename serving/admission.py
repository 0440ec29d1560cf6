"""Admission control: refuse an upload before reading it if the queue is full, and otherwise save it to disk.

BentoML's `max_concurrency` cannot do this. It counts every request, so a full queue would also refuse the console and
the polling of jobs, and its 429 has no Retry-After.
"""

import asyncio
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reelgate.serving.errors import error_response, retry_later
from reelgate.serving.job_store import new_id
from reelgate.serving.runtime import Runtime
from reelgate.serving.uploads import QUEUES, Upload, save_upload


class AdmissionMiddleware:
    """The routes find the file in `request.state.upload`. It is deleted when they answer."""

    def __init__(self, app: ASGIApp, runtime: Runtime) -> None:
        self.app, self.runtime, settings = app, runtime, runtime.settings
        self._limits = {"requests": settings.worker_count + settings.queue, "jobs": settings.jobs}
        self._admitted: dict[str, set[str]] = {queue: set() for queue in self._limits}
        for queue in self._limits:
            runtime.metrics.admitted.labels(queue).set_function(partial(self._length, queue))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] not in QUEUES:
            return await self.app(scope, receive, send)

        async def clean_up_and_send(message: Message) -> None:
            cleanup.close()
            await send(message)

        with ExitStack() as cleanup:
            app, request = self.app, Request(scope, receive)
            try:
                request.state.upload = await self._admit(QUEUES[scope["path"]], request, cleanup)
            except Exception as error:
                app = error_response(error)
            await app(scope, receive, clean_up_and_send)

    async def _admit(self, queue: str, request: Request, cleanup: ExitStack) -> Upload:
        if not self.runtime.production.version:
            raise retry_later(503, "No model is loaded yet.")
        if (length := self._length(queue)) >= self._limits[queue]:
            raise retry_later(429, f"The service has {length} {queue} in hand, which is its limit.")
        path = self.runtime.scratch / "uploads" / new_id()
        self._admitted[queue].add(path.name)
        cleanup.callback(self._admitted[queue].discard, path.name)
        cleanup.callback(path.unlink, missing_ok=True)
        upload = await save_upload(request, path, self.runtime.setup.max_upload_mb)
        # Once the body is read, the next message says that the client has gone.
        disconnect = asyncio.ensure_future(request.receive())
        cleanup.callback(disconnect.cancel)
        return replace(upload, cancelled=disconnect.done)

    def _length(self, queue: str) -> int:
        """A job has the id of its upload, so it counts once."""
        return len(self._admitted[queue] | (self.runtime.job_store.claimed() if queue == "jobs" else set()))
