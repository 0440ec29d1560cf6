"""Read a vendor's table of scores, and find the video that each row is about."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from reelgate.components.common.errors import ReelgateError, count, some
from reelgate.components.data.layouts.cells import NOTHING, Row
from reelgate.components.data.layouts.records import COLUMNS, Schema, read_table
from reelgate.components.data.manifest import Video

SCHEMA = Schema(
    {
        "path": f"{COLUMNS['path']} name url",
        "id": "id videoid sha256",
        "score": "score fakescore deepfakescore fakeprobability probability prob pfake probfake",
    },
    ({"path", "id"}, {"score"}),
    "It needs the columns 'path' (or 'id') and 'score'",
)
ID = re.compile(r"[0-9a-f]{8,64}")  # an id is the first half of the file's SHA-256
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

Parts = tuple[str, ...]


class Matched(NamedTuple):
    scores: dict[str, float | None]  # by id. None for a row without a score
    unknown: list[str]  # the rows that are about no video of ours


def read_scores(file: Path, videos: Sequence[Video]) -> Matched:
    if file.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise ReelgateError(f"{file} is a workbook. Save it as 'CSV UTF-8'.")
    if not file.is_file():
        raise ReelgateError(f"{file} does not exist. Name a CSV or JSON file. {SCHEMA.needs}.")
    rows = [Row(file, where, cells) for where, cells in read_table(file, SCHEMA)]
    index, unknown = _Index(videos, rows), []
    first: dict[Video, tuple[Row, float | None]] = {}
    for row, score in zip(rows, _numbers(rows), strict=True):
        if not (video := index.find(row)):
            unknown.append(row.get("path") or row.get("id"))
        elif (earlier := first.setdefault(video, (row, score)))[1] != score:
            raise row.refuse(f"{video.path} has another score at {earlier[0].where}. Give one row for each video.")
    # Copies of one file are one video, which gets their highest score.
    ranked = sorted(first.items(), key=lambda item: -math.inf if item[1][1] is None else item[1][1])
    scores = dict(sorted({video.id: score for video, (_, score) in ranked}.items()))
    if unknown and not scores:
        raise ReelgateError(
            f"{file}: its rows ({some(unknown)}) name no video of this workspace. "
            "Add the videos first; 'reelgate data show NAME --csv' lists their paths."
        )
    if all(score is None for score in scores.values()):
        raise ReelgateError(f"{file} has no score for any video. Check that it was saved whole.")
    return Matched(scores, unknown)


def _numbers(rows: Sequence[Row]) -> list[float | None]:
    """With a decimal point or a decimal comma throughout."""
    cells = [unicodedata.normalize("NFKC", row.cells["score"]).lower().replace("−", "-").lstrip("'") for row in rows]
    commas = [cell for cell in cells if "," in cell]
    unclear = any("." in cell for cell in cells) or all(map(GROUPED.fullmatch, commas))
    numbers: list[float | None] = []
    for row, cell in zip(rows, cells, strict=True):
        if cell in NOTHING:
            numbers.append(None)
            continue
        text = cell.removesuffix("%").strip()
        if not NUMBER.fullmatch(text) or not math.isfinite(number := float(text.replace(",", "."))):
            raise row.refuse(f"the score '{row.cells['score']}' is not a number. Leave it empty if there is none.")
        if "," in text and unclear:
            raise row.refuse(f"the comma in '{cell}' may or may not be decimal. Write all scores like 0.87 or 1250.")
        numbers.append(round(number / 100, 12) if cell.endswith("%") else number)
    return numbers


def _parts(path: str) -> Parts:
    """Without what differs from one machine to another: letter case, the kind of slash, and a URL's query."""
    text = unicodedata.normalize("NFC", path.partition("?")[0] if "://" in path else path).casefold()
    return tuple(part for part in re.split(r"[/\\]", text) if part not in ("", ".", ".."))


class _Index:
    """Videos by the ends of their paths, with the suffix and without, and by the beginnings of their ids."""

    def __init__(self, videos: Sequence[Video], rows: Sequence[Row]) -> None:
        self.ends: dict[Parts, list[Video]] = defaultdict(list)
        self.ids: dict[str, list[Video]] = defaultdict(list)
        for video in videos:
            self.ids[video.id[:8]].append(video)
            *folders, name = _parts(video.path)
            for last in {name, Path(name).stem}:
                for start in range(len(folders) + 1):
                    self.ends[*folders[start:], last].append(video)
        # The vendor had the files in a folder of its own. Only that is taken off, so fake/1.mp4 is never real/1.mp4.
        foreign = [path[:-1] for row in rows if (path := _parts(row.get("path"))) and path not in self.ends]
        shared = takewhile(lambda names: len(set(names)) == 1, zip(*foreign, strict=False))
        self.root = len(list(shared)) if len(foreign) > len(rows) / 2 else 0

    def find(self, row: Row) -> Video | None:
        if not (names := [name for name in (row.get("path"), row.get("id")) if name]):
            raise row.refuse("the path is empty. Fill it in, or remove the row.")
        by_id = [self._by_id(name.lower()) for name in names]
        by_path = [self.ends.get(_parts(names[0])[start:], []) for start in range(self.root + 1)]
        found = next(filter(None, [*by_id, *by_path]), [])
        if len(distinct := {video.id: video.path for video in found}) > 1:
            paths = some(sorted(distinct.values()))
            raise row.refuse(f"'{names[0]}' fits {count(len(distinct), 'video')}: {paths}. Give more of the path.")
        return found[0] if found else None

    def _by_id(self, name: str) -> list[Video]:
        return [v for v in self.ids.get(name[:8], ()) if v.id.startswith(name[:32])] if ID.fullmatch(name) else []
