"""A user's manifest: a CSV or JSON file with a path and a label in each row."""

import json
import os
import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

from reelgate.components.common.errors import ReelgateError, some
from reelgate.components.data.layouts.cells import NOTHING, TRUTH, Row, rows_of
from reelgate.components.data.layouts.listing import Entry, Listing, Request
from reelgate.components.data.layouts.recordings import Frames, find_recordings
from reelgate.components.data.layouts.records import EXTRA
from reelgate.components.data.layouts.words import LABEL_WORDS
from reelgate.components.video.source import STILL_SUFFIXES

SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl"}
USUAL_NAMES = ["manifest.csv", "manifest.json", "labels.csv"]
LONGEST_EXTRA = 80  # characters
FOREIGN_ROOT = re.compile(r"[A-Za-z]:/|/")


def read_named(request: Request) -> Listing | None:
    root = request.root
    if root.is_file() and root.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise ReelgateError(f"{root} is a workbook. Save it as 'CSV UTF-8'.")
    return _read(root, request) if root.is_file() and root.suffix.lower() in SUFFIXES else None


def read_found(request: Request) -> Listing | None:
    beside = {file.name.lower(): file for file in request.files if file.parent == request.root}
    return next((_read(beside[name], request) for name in USUAL_NAMES if name in beside), None)


def _read(manifest: Path, request: Request) -> Listing:
    entries: dict[Path, tuple[str, Entry]] = {}
    absent = []
    paths = _Paths(manifest.parent)
    for row in rows_of(manifest, labelled=True):
        file = paths.find(row.cells["path"]) if row.path else None
        entry = _entry(file or manifest, row, request)
        if file is None or (file.is_dir() and not (entry := replace(entry, frames=_frames_in(file))).frames):
            absent.append(row.cells["path"])
        elif (first := entries.setdefault(file, (row.where, entry)))[1] != entry:
            raise row.refuse(f"{file.name} is also at {first[0]}, with other values. Keep one of the two.")
    if not entries:
        cause = f"none of its files exists ({some(absent)})" if absent else "it has no rows"
        raise ReelgateError(f"{manifest}: {cause}. List the videos by their paths from {manifest.parent}.")
    listing = Listing("manifest", _joined([entry for _, entry in entries.values()], manifest.parent, request))
    listing.note_absent(absent, manifest.name)
    return listing


def _frames_in(folder: Path) -> Frames:
    pictures = (file for file in folder.glob("[!.]*") if file.suffix.lower() in STILL_SUFFIXES)
    return find_recordings(pictures, folder.parent, "frames").get(folder, ())


def _joined(entries: list[Entry], root: Path, request: Request) -> list[Entry]:
    """Rows for the frames of a video become one. Frames that the list puts in two splits stay apart, as a leak."""
    stills = {entry.path: entry for entry in entries if entry.path.suffix.lower() in STILL_SUFFIXES}
    joined = []
    for path, frames in find_recordings(stills, root, request.pictures).items():
        if len({stills[file].keys for _, file in frames}) > 1:  # the list says that they do not belong together
            continue
        parts = defaultdict(list)
        for number, file in frames:
            parts[replace(stills.pop(file), path=path)].append((number, file))
        for place, (entry, own) in enumerate(parts.items()):
            keys = entry.keys or ((f"{request.dataset}:{path}",) if len(parts) > 1 else ())
            joined.append(replace(entry, path=own[0][1] if place else path, keys=keys, frames=tuple(own)))
    return [*(e for e in entries if e.path in stills or e.path.suffix.lower() not in STILL_SUFFIXES), *joined]


def _entry(file: Path, row: Row, request: Request) -> Entry:
    group, given = " ".join(_folded(row.get("group")).split()), row.split("split")
    # A name means the same group in every dataset. A bare number means it in this one, however it is written.
    if number := re.fullmatch(r"(\d+)(?:[.,]0+)?", group):
        group = f"{request.dataset}:{int(number[1])}"
    label, keys = _label(row, request.fake_is), (group,) if group else ()
    periods = row.periods() if label == "fake" else ""
    return Entry(file, label, row.get("method"), keys, given=given, extra=_extra(row.cells), periods=periods)


def _extra(cells: dict[str, str]) -> str:
    """Letter case and spacing would part what belongs in one slice."""
    values = {
        name.removeprefix(EXTRA): value[:LONGEST_EXTRA]
        for name, cell in cells.items()
        if name.startswith(EXTRA) and (value := " ".join(_folded(cell).split())) not in NOTHING - {"none"}
    }
    return json.dumps(values, sort_keys=True) if values else ""


def _label(row: Row, fake_is: str) -> str:
    meanings = {"label": fake_is, "is_fake": "1", "is_real": "0"}
    labels, undecided = set(), ""
    for column, fake in meanings.items():
        word = row.cells.get(column, "").lower()
        if word in LABEL_WORDS:
            labels.add(LABEL_WORDS[word])
        elif word in TRUTH and fake:
            labels.add("fake" if TRUTH[word] == fake else "real")
        elif word in TRUTH:
            undecided = word
        elif word:
            raise row.refuse(f"'{row.cells[column]}' is not a label. Write real or fake.")
    if len(labels) == 1:
        return labels.pop()
    if undecided:
        raise row.refuse(
            f"the label is '{undecided}', and datasets differ on which number is fake. "
            "Give --fake-is 1 or --fake-is 0, or call the column is_fake."
        )
    raise row.refuse(f"{'its labels disagree' if labels else 'the label is empty'}. Write real or fake.")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


class _Paths:
    """Finds files by paths that were written on another machine, where letter case may not have mattered."""

    def __init__(self, base: Path) -> None:
        self.base = base
        self._names = cache(self._list)

    def find(self, written: str) -> Path | None:
        """The file, or the folder of its frames."""
        return self._find(written) or self._find(os.path.splitext(written)[0])  # noqa: PTH122

    def _find(self, written: str) -> Path | None:
        text = written.replace("\\", "/")
        for exact in (written, text):
            if os.path.exists(path := os.path.normpath(self.base / os.path.expanduser(exact))):  # noqa: PTH110, PTH111
                return Path(path)
        parts = text.split("/")
        # An absolute path from elsewhere: the longest end of it that exists beside the manifest.
        starts = range(1, len(parts)) if FOREIGN_ROOT.match(text) else [0]
        return next((found for start in starts if (found := self._descend(parts[start:]))), None)

    def _descend(self, parts: list[str]) -> Path | None:
        place = self.base
        for part in parts:
            if part not in ("", ".", ".."):
                if len(matches := self._names(place).get(_folded(part), [])) != 1 and part not in matches:
                    return None
                place /= part if part in matches else matches[0]
            elif part == "..":
                place = place.parent
        return place if place.exists() and place != self.base else None

    @staticmethod
    def _list(folder: Path) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for item in folder.iterdir() if folder.is_dir() else ():
            names.setdefault(_folded(item.name), []).append(item.name)
        return names
