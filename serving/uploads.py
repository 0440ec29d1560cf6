"""Stream the multipart field `file` to disk, and refuse it as soon as it is too large."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path

from fastapi import HTTPException, Request
from python_multipart.exceptions import FileError, FormParserError
from python_multipart.multipart import File, FormParser, parse_options_header
from starlette.requests import ClientDisconnect

from reelgate.components.common.files import file_hash

QUEUES = {"/predict": "requests", "/explain": "requests", "/jobs": "jobs"}  # the routes that take an upload
USAGE = "POST a video or a picture in the multipart field 'file'."
IDLE_SECONDS = 30  # a client that sends nothing for this long loses its place in the queue
LONGEST_NAME = 255
FORM_LIMITS = {"MAX_FIELDS": 1000, "MAX_FIELD_SIZE": 2**20, "UPLOAD_DELETE_TMP": False}


@dataclass(frozen=True)
class Upload:
    path: Path
    name: str
    content_id: str  # the same hash that names a video in a workspace
    cancelled: Callable[[], bool] = lambda: False


async def save_upload(request: Request, target: Path, megabytes: int) -> Upload:
    """Text in place of the file, such as a URL or a path, is a field to the parser, and fields are dropped."""
    names: list[str] = []
    complete = asyncio.Event()

    def keep(file: File) -> None:
        if file.field_name == b"file":
            if names:
                raise HTTPException(400, "There are several uploads. Send one file in each request.")
            names.append((file.file_name or b"upload").decode(errors="replace")[-LONGEST_NAME:])
            if file.in_memory:
                file.flush_to_disk()
            Path(os.fsdecode(file.actual_file_name or b"")).rename(target)
        file.close()

    _check_size(int(request.headers.get("content-length", 0)), megabytes)
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind.lower() != b"multipart/form-data":
        raise HTTPException(400, f"There is no upload. {USAGE}")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            config = FORM_LIMITS | {"UPLOAD_DIR": folder}
            form = FormParser("multipart/form-data", None, keep, complete.set, options.get(b"boundary"), config=config)
            try:
                async for chunk in _chunks(request, megabytes):
                    form.write(chunk)
            finally:
                form.parser = None  # a reference cycle would keep a half-written file open, and its disk space taken
    except FileError:
        raise  # our disk's fault, and not the client's
    except (FormParserError, ClientDisconnect):
        complete.clear()
    if not complete.is_set():
        raise HTTPException(400, f"The upload is cut short or malformed. {USAGE}")
    if not names:
        raise HTTPException(400, f"There is no upload. {USAGE}")
    return Upload(target, names[0], await asyncio.to_thread(file_hash, target))


async def _chunks(request: Request, megabytes: int) -> AsyncIterator[bytes]:
    stream, size = request.stream(), 0
    try:
        while chunk := await asyncio.wait_for(anext(stream, b""), IDLE_SECONDS):
            _check_size(size := size + len(chunk), megabytes)  # a chunked upload declares no length
            yield chunk
    except TimeoutError:
        raise HTTPException(408, f"Nothing of the upload came for {IDLE_SECONDS} s. Send it again.") from None


def _check_size(size: int, megabytes: int) -> None:
    if size > megabytes * 2**20:
        raise HTTPException(413, f"The upload is over the limit of {megabytes} MiB. Cut the video into parts.")
