"""A user's manifest: a CSV or JSON file with a path and a label in each row."""

import json
import os
import re
import unicodedata
from functools import cache
from pathlib import Path

from reelgate.components.common.errors import ReelgateError, some
from reelgate.components.data.layouts.listing import LABEL_WORDS, SPLIT_WORDS, Entry, Listing, Request
from reelgate.components.data.layouts.records import EXTRA, read_records

SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl"}
USUAL_NAMES = ["manifest.csv", "manifest.json", "labels.csv"]
TRUTH = {**dict.fromkeys(["1", "1.0", "true", "yes"], "1"), **dict.fromkeys(["0", "0.0", "false", "no"], "0")}
NOTHING = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}  # how tools write an empty cell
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
    for where, cells in read_records(manifest):
        try:
            if not cells["path"]:
                raise ValueError("the path is empty. Fill it in, or remove the row.")
            file = paths.find(cells["path"])
            entry = _entry(file or manifest, cells, request)
            if file is None:
                absent.append(cells["path"])
            elif (first := entries.setdefault(file, (where, entry)))[1] != entry:
                raise ValueError(f"{file.name} is also at {first[0]}, with other values. Keep one of the two.")
        except ValueError as error:
            raise ReelgateError(f"{manifest}, {where}: {error}") from None
    if not entries:
        cause = f"none of its files exists ({some(absent)})" if absent else "it has no rows"
        raise ReelgateError(f"{manifest}: {cause}. List the videos by their paths from {manifest.parent}.")
    listing = Listing("manifest", [entry for _, entry in entries.values()])
    listing.note_absent(absent, manifest.name)
    return listing


def _entry(file: Path, cells: dict[str, str], request: Request) -> Entry:
    group, method, split = (
        "" if (cell := cells.get(column, "")).lower() in NOTHING else cell for column in ("group", "method", "split")
    )
    if split and split.lower() not in SPLIT_WORDS:
        raise ValueError(f"'{split}' is not a split. Write train, val or test, or leave it empty.")
    group = " ".join(_folded(group).split())
    # A name means the same group in every dataset. A bare number means it in this one, however it is written.
    if number := re.fullmatch(r"(\d+)(?:[.,]0+)?", group):
        group = f"{request.dataset}:{int(number[1])}"
    label = _label(cells, request.fake_is)
    given = SPLIT_WORDS.get(split.lower(), "")
    return Entry(file, label, method, (group,) if group else (), given=given, extra=_extra(cells))


def _extra(cells: dict[str, str]) -> str:
    """Letter case and spacing would part what belongs in one slice."""
    values = {
        name.removeprefix(EXTRA): value[:LONGEST_EXTRA]
        for name, cell in cells.items()
        if name.startswith(EXTRA) and (value := " ".join(_folded(cell).split())) not in NOTHING - {"none"}
    }
    return json.dumps(values, sort_keys=True) if values else ""


def _label(cells: dict[str, str], fake_is: str) -> str:
    meanings = {"label": fake_is, "is_fake": "1", "is_real": "0"}
    labels, undecided = set(), ""
    for column, fake in meanings.items():
        word = cells.get(column, "").lower()
        if word in LABEL_WORDS:
            labels.add(LABEL_WORDS[word])
        elif word in TRUTH and fake:
            labels.add("fake" if TRUTH[word] == fake else "real")
        elif word in TRUTH:
            undecided = word
        elif word:
            raise ValueError(f"'{cells[column]}' is not a label. Write real or fake.")
    if len(labels) == 1:
        return labels.pop()
    if undecided:
        raise ValueError(
            f"the label is '{undecided}', and datasets differ on which number is fake. "
            "Give --fake-is 1 or --fake-is 0, or call the column is_fake."
        )
    raise ValueError(f"{'its labels disagree' if labels else 'the label is empty'}. Write real or fake.")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


class _Paths:
    """Finds files by paths that were written on another machine, where letter case may not have mattered."""

    def __init__(self, base: Path) -> None:
        self.base = base
        self._names = cache(self._list)

    def find(self, written: str) -> Path | None:
        text = written.replace("\\", "/")
        for exact in (written, text):
            if os.path.isfile(path := os.path.normpath(self.base / os.path.expanduser(exact))):  # noqa: PTH111, PTH113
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
        return place if place.is_file() else None

    @staticmethod
    def _list(folder: Path) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for item in folder.iterdir() if folder.is_dir() else ():
            names.setdefault(_folded(item.name), []).append(item.name)
        return names
