"""What a layout is asked, and what it answers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from reelgate.components.common.errors import count, some
from reelgate.components.common.walking import walk
from reelgate.components.data.layouts.recordings import Frames, Pictures, Recordings, find_recordings
from reelgate.components.data.layouts.words import NOT_SAMPLES
from reelgate.components.video.source import STILL_SUFFIXES, VIDEO_SUFFIXES

FORGED_SOUND = "because only the sound is forged"
PEEK = 2**18  # bytes of a list, in which its columns are named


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
    pictures: Pictures = "auto"

    @cached_property
    def files(self) -> list[Path]:
        return sorted(walk(self.root)) if self.root.is_dir() else [self.root]

    @cached_property
    def recordings(self) -> Recordings:
        pictures = (file for file in self.files if file.suffix.lower() in STILL_SUFFIXES)
        return find_recordings(pictures, self.root, self.pictures)

    @cached_property
    def media(self) -> list[Path]:
        """The videos and stills. A video that is kept as frames has one path here, like any other."""
        frames = {file for own in self.recordings.values() for _, file in own}
        files = (file for file in self.files if file.suffix.lower() in VIDEO_SUFFIXES | STILL_SUFFIXES)
        return sorted([*(file for file in files if file not in frames), *self.recordings])

    def locate(self, named: Path) -> Path | None:
        """A video that a list names: its file, or else its frames, which may be in a folder such as frames/."""
        if named.is_file():
            return named
        found = [path for path in self._by_name.get(named.stem.lower(), ()) if not NOT_SAMPLES & set(path.parts)]
        near = [path for path in found if named.parent in path.parents] or found
        return near[0] if len(near) == 1 else None

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        names = defaultdict(list)
        for path in self.recordings:
            names[path.stem.lower()].append(path)
        return names

    def lists_with(self, name: str, *columns: str) -> list[Path]:
        """The files of this name that mention one of these columns, at the top or one folder down."""
        wanted = re.compile("|".join(column.replace(" ", r"[ _-]?") for column in columns).encode(), re.IGNORECASE)
        named = (file for file in self.files if file == self.root or self.root in file.parents[:2])
        return [file for file in named if fnmatch(file.name.lower(), name) and wanted.search(_head(file))]

    def short(self, paths: Sequence[Path]) -> list[str]:
        return [str(path.relative_to(self.root) if self.root in path.parents else path) for path in paths]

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
    periods: str = ""
    as_told: bool = False  # its label is that of --label
    frames: Frames = ()  # if it is kept as such
    packed: Path | None = None  # the file that holds it, if `path` is a folder or lies in an archive


@dataclass
class Listing:
    layout: str
    entries: list[Entry]
    has_official_split: bool = False
    notes: list[str] = field(default_factory=list)
    absent: int = 0
    archives: Sequence[Path] = ()  # that were read
    left_out: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))  # by the reason

    def add_named(self, request: Request, named: Sequence[Entry], source: str) -> None:
        """Of a partial download, some are absent."""
        located = [(entry, request.locate(entry.path)) for entry in named]
        self.entries += [replace(entry, path=path) for entry, path in located if path]
        self.note_absent([entry.path.name for entry, path in located if not path], source)

    def note_absent(self, names: Sequence[str], source: str) -> None:
        if names:
            self.absent += len(names)
            self.notes.append(f"{count(len(names), 'file')} named in {source} but absent: {some(names)}")


def _head(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(PEEK).replace(b"\0", b"")  # so that one in UTF-16 is recognised, and refused for that
