"""The watched folder, in which each folder is a dataset."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reelgate.components.common.files import digest
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.mix import REVIEWED
from reelgate.components.settings.sections import ScheduleSettings

HOLDOUTS = re.compile(r"(hold|held)[ _-]?outs?", re.IGNORECASE)
# What browsers, rclone and rsync call a file until it is all there.
UNFINISHED = re.compile(r".*\.(part|partial|filepart|crdownload|download|tmp)|\.[^_].*\.\w{2,4}\.\w{6}", re.IGNORECASE)


@dataclass(frozen=True)
class Arrival:
    name: str
    folder: Path
    role: str
    stamp: str  # changes whenever a file does
    waiting: str  # why it is not taken in yet, or empty

    @property
    def key(self) -> str:
        return f"{self.role}/{self.folder.name}"


def inbox_of(workspace: WorkspaceDir, settings: ScheduleSettings) -> Path:
    return workspace.root / Path(settings.inbox).expanduser()


def arrivals(workspace: WorkspaceDir, settings: ScheduleSettings) -> list[Arrival]:
    found = []
    for item in _entries(inbox_of(workspace, settings)):
        if item.is_dir() and HOLDOUTS.fullmatch(item.name.strip()):
            found += [_inspect(inner, "holdout", settings.settle_seconds) for inner in _entries(item)]
        else:
            found.append(_inspect(item, "train", settings.settle_seconds))
    if (reviewed := workspace.traffic / REVIEWED).is_dir():
        found.append(_inspect(reviewed, "train", 0))
    return found


def _entries(folder: Path) -> list[Path]:
    return [item for item in sorted(folder.glob("*")) if not item.name.startswith((".", "__MACOSX"))]


def _inspect(folder: Path, role: str, settle_seconds: float) -> Arrival:
    name = re.sub(r"[^\w.+-]+", "-", folder.name).lstrip(".+-")[:64] or digest(folder.name)
    try:
        files = {path: path.stat() for path in _walk(folder)}
    except FileNotFoundError:
        return Arrival(name, folder, role, "", "a file in it is being renamed, or is a link to nothing")
    # Copying tools keep a file's time of modification, but cannot set its time of change.
    quiet = time.time() - max((status.st_ctime for status in files.values()), default=0)
    kept = {path: status for path, status in files.items() if path.is_file() and not path.name.startswith(".")}
    stamp = digest(role, sorted((str(p.relative_to(folder)), s.st_size, s.st_mtime_ns) for p, s in kept.items()))
    if not folder.is_dir():
        waiting = "it is a file, and a dataset is a folder"
    elif unfinished := next((path for path in files if path.is_file() and UNFINISHED.fullmatch(path.name)), None):
        waiting = f"{unfinished.name} is still being copied"
    elif settle_seconds and quiet < settle_seconds:
        waiting = f"it changed within the last {settle_seconds:g} s"
    else:
        waiting = "" if kept else "it is empty"
    return Arrival(name, folder, role, stamp, waiting)


def _walk(folder: Path) -> Iterator[Path]:
    visited = set()
    for place, inner, names in os.walk(folder, followlinks=True):
        if (real := Path(place).resolve()) in visited:  # a link that leads back up
            inner.clear()
            continue
        visited.add(real)
        yield from (Path(place, name) for name in ["", *names])
