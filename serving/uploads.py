"""Stream the multipart field `file` to disk, refusing it as soon as it is too large."""

import asyncio
import hashlib
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

USAGE = "POST a video or a picture in the multipart field 'file'."
IDLE_SECONDS = 30  # a client that sends nothing for this long loses its place
LONGEST_HEADER, LONGEST_NAME = 8192, 255


@dataclass(frozen=True)
class Upload:
    path: Path
    name: str
    id: str  # of its content, as in a workspace


async def receive(request: Request, folder: Path, megabytes: int) -> Upload:
    """The caller deletes the file."""

    def check(size: int) -> int:
        if size > megabytes * 2**20:
            raise HTTPException(413, f"The upload is over the limit of {megabytes} MiB. Cut the video into parts.")
        return size

    check(int(request.headers.get("content-length", 0)))
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind.lower() != b"multipart/form-data" or not options.get(b"boundary"):
        raise HTTPException(400, f"There is no upload. {USAGE}")
    path, received = folder / uuid.uuid4().hex, 0
    try:
        with path.open("wb") as file:
            parser = MultipartParser(options[b"boundary"], (form := _Form(file)).callbacks())
            chunks = aiter(request.stream())
            while (chunk := await asyncio.wait_for(anext(chunks, None), IDLE_SECONDS)) is not None:
                received = check(received + len(chunk))  # a chunked upload declares no length
                parser.write(chunk)
        if form.name is None:
            raise HTTPException(400, f"There is no upload. {USAGE}")
        if not form.ended:
            raise FormParserError
        return Upload(path, form.name, form.hash.hexdigest()[:32])
    except BaseException as error:
        path.unlink(missing_ok=True)
        if isinstance(error, FormParserError | ClientDisconnect):
            raise HTTPException(400, f"The upload is cut short or malformed. {USAGE}") from None
        if isinstance(error, TimeoutError):
            raise HTTPException(408, f"Nothing of the upload came for {IDLE_SECONDS} s. Send it again.") from None
        raise


class _Form:
    """Writes one part to a file and drops the others. The usual parsers keep other fields in memory, and copy twice."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.hash = file, hashlib.sha256()
        self.name: str | None = None
        self.wanted = self.ended = False
        self.header = self.value = self.disposition = b""

    def callbacks(self) -> Any:
        return {name: getattr(self, name) for name in dir(self) if name.startswith("on_")}

    def on_part_begin(self) -> None:
        self.wanted, self.disposition = False, b""

    def on_header_field(self, data: bytes, start: int, end: int) -> None:
        self.header = (self.header + data[start:end])[:LONGEST_HEADER]

    def on_header_value(self, data: bytes, start: int, end: int) -> None:
        self.value = (self.value + data[start:end])[:LONGEST_HEADER]

    def on_header_end(self) -> None:
        if self.header.lower() == b"content-disposition":
            self.disposition = self.value
        self.header = self.value = b""

    def on_headers_finished(self) -> None:
        options = parse_options_header(self.disposition)[1]
        # Without a file name it is text, such as an address or a path, and is never opened.
        if options.get(b"name") == b"file" and b"filename" in options:
            if self.name is not None:
                raise HTTPException(400, "There are several uploads. Send one file in each request.")
            self.wanted, self.name = True, options[b"filename"].decode(errors="replace")[-LONGEST_NAME:] or "upload"

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self.wanted:
            self.file.write(part := memoryview(data)[start:end])
            self.hash.update(part)

    def on_end(self) -> None:
        self.ended = True
