"""Open a file as footage, by what it holds and not by its name."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import cv2

from reelgate.components.common.errors import UnreadableError, first_line
from reelgate.components.video.movie import Movie
from reelgate.components.video.pictures import picture_kind
from reelgate.components.video.sequences import Sequence
from reelgate.components.video.source import MAX_BYTES, Source
from reelgate.components.video.stills import Animation, Still

PLAYLISTS = (b"#extm3u", b"ffconcat", b"[playlist]", b"v=0", b"<mpd", b"<asx")
PAGES = (b"<!doctype", b"<html", b"<?xml")


def check_file(path: Path) -> None:
    """Refuse what can be refused without reading the file."""
    try:
        status = path.stat()
    except OSError as error:
        raise UnreadableError(str(path), f"{error.strerror}. Check the path.") from None
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableError(str(path), "it is not a file. Name a video or a picture.")
    if not status.st_size:
        raise UnreadableError(str(path), "the file is empty. Copy or download it again.")
    if status.st_size > MAX_BYTES:
        raise UnreadableError(str(path), f"it is over the limit of {MAX_BYTES >> 30} GiB. Cut it into parts.")


def open_source(path: Path) -> Source:
    check_file(path)
    try:
        with path.open("rb") as file:
            head = file.read(256)
    except OSError as error:
        raise UnreadableError(str(path), f"{error.strerror}. Make the file readable.") from None
    text = head.lower().lstrip(b"\xef\xbb\xbf \t\r\n")
    if text.startswith(PLAYLISTS) or b"<mpd" in text:
        raise UnreadableError(str(path), "it is a playlist, which refers to other files. Give the video.")
    if text.startswith(PAGES):
        raise UnreadableError(str(path), "it is a web page, not a video. Download the video itself.")
    if head.startswith(b"PK\x03\x04"):
        return Sequence(path)
    if kind := picture_kind(path):
        return Still(path) if kind == "still" else Animation(path)
    return Movie(path)


@contextmanager
def decoding(path: Path) -> Iterator[Source]:
    """Whatever a decoder raises meanwhile is that one file's fault, and must not end a batch."""
    try:
        yield open_source(path)
    except (av.FFmpegError, cv2.error) as error:
        raise UnreadableError(str(path), f"it cannot be decoded ({first_line(error)}). Convert it to H.264.") from error
