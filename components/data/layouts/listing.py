"""What a layout is asked, and what it answers."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from reelgate.components.common.errors import ReelgateError, count, some
from reelgate.components.common.workspace import Workspace
from reelgate.components.video.source import STILL_SUFFIXES, VIDEO_SUFFIXES

SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
LABEL_WORDS = {"real": "real", "reals": "real", "fake": "fake", "fakes": "fake"}


@dataclass(frozen=True)
class Request:
    dataset: str
    root: Path  # a folder or a manifest, as an absolute path
    scratch: Path  # for files that a layout has to make
    include: Sequence[str] = ()
    label: str = ""
    fake_is: str = ""  # "0" or "1", for a manifest with numbers as labels
    official: bool = False
    lists: Path | None = None  # official split lists that are kept apart from the videos

    @cached_property
    def files(self) -> list[Path]:
        """Every file below the root, less what operating systems leave behind."""
        return sorted(_walk(self.root, set())) if self.root.is_dir() else [self.root]

    @property
    def media(self) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in VIDEO_SUFFIXES | STILL_SUFFIXES]

    def includes(self, path: Path) -> bool:
        """Patterns are matched below the root, with or without the root's own name before them."""
        base = self.root if self.root.is_dir() else self.root.parent
        inner = path.relative_to(base).as_posix() if path.is_relative_to(base) else path.as_posix()
        names = inner, f"{base.name}/{inner}"
        return not self.include or any(fnmatch(name, glob) for name in names for glob in self.include)


@dataclass(frozen=True)
class Entry:
    """A labelled video. The fields are those of the manifest."""

    path: Path
    label: str
    method: str = ""
    keys: tuple[str, ...] = ()
    donor: str = ""
    footage: str = ""
    part: str = ""
    given: str = ""
    extra: str = field(default="", compare=False)
    packed: Path | None = None  # the file that holds it, if `path` is a folder or lies in an archive


@dataclass
class Listing:
    layout: str
    entries: list[Entry]
    has_official_split: bool = False
    notes: list[str] = field(default_factory=list)
    absent: int = 0

    def note_absent(self, names: Sequence[str], source: str) -> None:
        if names:
            self.absent += len(names)
            self.notes.append(f"{count(len(names), 'file')} named in {source} but absent: {some(names)}")


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:  # a link that leads back up
        return
    try:
        items = list(os.scandir(folder))
    except OSError as error:
        raise ReelgateError(f"{folder}: {error.strerror}. Make the folder readable.") from None
    for item in items:
        if item.name.startswith(".") or item.name.lower() in ("__macosx", "thumbs.db", "desktop.ini"):
            continue
        if item.is_dir():
            if Workspace(Path(item.path)).marker.exists():  # its contact sheets are no samples
                continue
            yield from _walk(Path(item.path), visited | {folder.resolve()})
        else:
            yield Path(item.path)
