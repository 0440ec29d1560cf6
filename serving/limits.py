"""Refuse an upload that is too large, before it has filled the disk."""

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class UploadLimit:
    def __init__(self, app: ASGIApp, megabytes: int) -> None:
        self.app, self.megabytes = app, megabytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Message:
            nonlocal received
            self._check(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            received += len(message.get("body", b""))  # a chunked upload declares no length
            self._check(received)
            return message

        await self.app(scope, counted if scope["type"] == "http" else receive, send)

    def _check(self, size: int) -> None:
        if size > self.megabytes * 2**20:
            raise HTTPException(413, f"The upload is over the limit of {self.megabytes} MiB. Cut the video into parts.")
