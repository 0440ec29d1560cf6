"""FaceForensics++, with the actors of DeepFakeDetection."""

import re
from dataclasses import replace
from pathlib import Path

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import read_json
from reelgate.components.data.layouts.listing import Entry, Listing, Request
from reelgate.components.data.manifest import SPLITS

PLACE = re.compile(r"/(original|manipulated)_sequences/([^/]+)/(?:raw|c\d+)/(?!masks|landmarks)[^/]+/[^/]+$")
YOUTUBE = re.compile(r"(\d{3})(?:_(\d{3}))?")
ACTORS = re.compile(r"(\d\d)(?:_(\d\d))?__(.+?)(?:__\w+)?")


def read(request: Request) -> Listing | None:
    entries = [entry for file in request.media if (entry := _entry(file))]
    if not entries:
        return None
    if request.official:
        splits = _official_splits(request)
        # The actors are in no list, and are split by person as usual.
        entries = [replace(entry, given=splits.get(entry.footage, "")) for entry in entries]
    return Listing("faceforensics", entries, has_official_split=True)


def _entry(file: Path) -> Entry | None:
    if not (place := PLACE.search(file.as_posix())):
        return None
    label, method = ("real", "") if place[1] == "original" else ("fake", place[2])
    if name := YOUTUBE.fullmatch(file.stem):
        keys = tuple(f"ff:{number}" for number in name.groups() if number)
        return Entry(file, label, method, keys, footage=keys[0])
    if name := ACTORS.fullmatch(file.stem):
        donor = f"dfd:{name[2]}" if name[2] else ""
        return Entry(file, label, method, (f"dfd:{name[1]}",), donor, footage=f"dfd:{name[1]}:{name[3]}")
    return Entry(file, label, method)


def _official_splits(request: Request) -> dict[str, str]:
    folders = [request.lists] if request.lists else [request.root / "splits", request.root]
    for folder in folders:
        if all((folder / f"{split}.json").is_file() for split in SPLITS):
            return {key: split for split in SPLITS for key in _listed(folder / f"{split}.json")}
    raise ReelgateError(
        f"train.json, val.json and test.json are not in {folders[0]}. FaceForensics++ publishes them apart from "
        "the videos: name their folder with --lists."
    )


def _listed(path: Path) -> list[str]:
    try:
        return [f"ff:{int(number):03}" for first, second in read_json(path) for number in (first, second)]
    except (TypeError, ValueError):
        raise ReelgateError(f"{path} is not a list of pairs of video numbers. Download it again.") from None
