"""Celeb-DF and Celeb-DF++. In idA_idB_NNNN.mp4, A is the footage and B the face that was put on it."""

import re
from dataclasses import replace
from pathlib import Path

from reelgate.components.common.errors import ReelgateError
from reelgate.components.data.layouts.listing import Entry, Listing, Request
from reelgate.components.data.layouts.words import CONTAINERS, NOT_SAMPLES

FOLDERS = {"celeb-real": "real", "youtube-real": "real", "celeb-synthesis": "fake"}
NAME = re.compile(r"(id\d+)(?:_(id\d+))?_(\d+)(?:_.*)?")  # a talking face ends with the name of its sound
TEST_LIST = "List_of_testing_videos.txt"


def read(request: Request) -> Listing | None:
    entries = [entry for file in request.media if (entry := _entry(file))]
    if not entries:
        return None
    listing = Listing("celeb-df", entries, has_official_split=True)
    test_list = (request.lists or entries[0].path.parents[len(_place(entries[0].path))]) / TEST_LIST
    if test_list.is_file():
        # Only the names are read. The list's own labels count 1 as real, and the folders say the same.
        tested = re.findall(r"[\w-]+/\S+", test_list.read_text("utf-8-sig", "replace").replace("\\", "/"))
        present = {_short(entry.path) for entry in entries}
        listing.note_absent([name for name in tested if _short(Path(name)) not in present], TEST_LIST)
        if request.official:
            names = {_short(Path(name)) for name in tested}
            listing.entries = [replace(e, given="test" if _short(e.path) in names else "train") for e in entries]
    elif request.official:
        raise ReelgateError(f"{test_list} is missing. Download it, or leave out --split official.")
    return listing


def _place(file: Path) -> list[str]:
    """The folders from its class down."""
    starts = [place for place, name in enumerate(file.parts[:-1]) if name.lower() in FOLDERS]
    return list(file.parts[starts[-1] : -1]) if starts else []


def _short(file: Path) -> str:
    return "/".join([*(name for name in _place(file) if name.lower() not in CONTAINERS), file.stem]).lower()


def _entry(file: Path) -> Entry | None:
    folders = [name for name in _place(file) if name.lower() not in CONTAINERS]
    if not folders or NOT_SAMPLES & {name.lower() for name in folders}:
        return None
    label = FOLDERS[folders[0].lower()]
    method = "" if label == "real" else folders[-1] if folders[1:] else "Celeb-synthesis"
    if name := NAME.fullmatch(file.stem):
        donor = f"celeb:{name[2]}" if name[2] else ""
        return Entry(file, label, method, (f"celeb:{name[1]}",), donor, footage=f"celeb:{name[1]}_{name[3]}")
    return Entry(file, label, method, (f"celeb:{file.stem}",))
