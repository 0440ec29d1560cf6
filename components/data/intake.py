"""Read a dataset's files and copy them into the store, each content once. The originals are only ever read."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from reelgate.components.common.errors import UnreadableError
from reelgate.components.common.files import atomic, digest, file_hash
from reelgate.components.common.worker_processes import Crash, isolated
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.layouts.listing import Entry
from reelgate.components.data.manifest import Video
from reelgate.components.data.signatures import signature
from reelgate.components.data.takedowns import Takedowns
from reelgate.components.video.decode import check_file
from reelgate.components.video.fingerprint import read_fingerprint
from reelgate.components.video.sequences import FRAMES, pack_sequence

FILE_FACTS = ("id", "codec", "width", "height", "frames", "seconds", "frame_rate", "bit_rate")


class Intake:
    def __init__(self, workspace: WorkspaceDir, current: Sequence[Video], scratch: Path, copying: bool) -> None:
        self.scratch = scratch
        self.workspace, self.copying, self.takedowns = workspace, copying, Takedowns.of(workspace)
        self.by_stamp = {(video.path, video.stamp): video for video in current if video.stamp}
        self.by_id = {video.id: video for video in current if not video.problem}
        self.prints: dict[str, np.ndarray] = {}

    def take(self, entry: Entry) -> dict[str, Any] | None:
        """The manifest's fields about the file, or None if a takedown covers it."""
        if not self.takedowns.keys.isdisjoint([*entry.keys, entry.donor]):
            return None
        try:
            stamp = _stamp(entry)
            if (known := self.by_stamp.get((as_text(entry.path), stamp))) and known.id in self.by_id:
                facts = self._read(known.id, entry.path)
            else:
                with self._as_one_file(entry) as file:
                    facts = self._read(file_hash(file), file)
        except (UnreadableError, PermissionError, FileNotFoundError) as error:
            cause = error.cause if isinstance(error, UnreadableError) else f"{error.strerror}. Make it readable."
            return {"id": digest(as_text(entry.path)), "problem": cause}
        return facts and facts | {"stamp": stamp}

    @contextmanager
    def _as_one_file(self, entry: Entry) -> Iterator[Path]:
        if not entry.frames:
            yield entry.packed or entry.path
            return
        with tempfile.NamedTemporaryFile(dir=self.scratch) as packed:
            frames = ((number, file.read_bytes()) for number, file in entry.frames if file.is_file())
            pack_sequence(frames, Path(packed.name), FRAMES)
            yield Path(packed.name)

    def _read(self, content_id: str, file: Path) -> dict[str, Any] | None:
        if content_id in self.takedowns.ids:
            return None
        if content_id in self.by_id:
            return {name: getattr(self.by_id[content_id], name) for name in FILE_FACTS}
        try:
            found = isolated(read_fingerprint, file, __name__)
        except UnreadableError as error:
            found = Crash(error.cause)
        if isinstance(found, Crash):
            return {"id": content_id, "problem": found.cause}
        if self.takedowns.ids and self.takedowns.footage.match(signature(found[1])):
            return None
        facts, self.prints[content_id] = found
        if self.copying and not (stored := self.workspace.video(content_id)).exists():
            with atomic(stored) as scratch:
                shutil.copyfile(file, scratch)  # never a link, which would make the original read-only too
        return {"id": content_id, **asdict(facts)}


def _stamp(entry: Entry) -> str:
    """Sizes and times of change, by which it is skipped when it is added again."""
    if entry.frames:
        return digest([(number, (status := file.lstat()).st_size, status.st_mtime_ns) for number, file in entry.frames])
    check_file(entry.packed or entry.path)
    return "" if entry.packed else f"{(status := entry.path.stat()).st_size}:{status.st_mtime_ns}"


def as_text(name: Path | str) -> str:
    """A file name as text that can be stored, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")
