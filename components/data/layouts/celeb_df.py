"""Celeb-DF. In idA_idB_NNNN.mp4, A is the footage and B the face that was put on it."""

import re
from dataclasses import replace
from pathlib import Path

from reelgate.components.common.errors import ReelgateError
from reelgate.components.data.layouts.listing import Entry, Listing, Request

FOLDERS = {"celeb-real": "real", "youtube-real": "real", "celeb-synthesis": "fake"}
NAME = re.compile(r"(id\d+)(?:_(id\d+))?_(\d+)")
TEST_LIST = "List_of_testing_videos.txt"


def read(request: Request) -> Listing | None:
    entries = [_entry(file) for file in request.media if file.parent.name.lower() in FOLDERS]
    if not entries:
        return None
    listing = Listing("celeb-df", entries, has_official_split=True)
    test_list = (request.lists or entries[0].path.parents[1]) / TEST_LIST
    if test_list.is_file():
        # Only the names are read. The list's own labels count 1 as real, and the folders say the same.
        tested = re.findall(r"[\w-]+/\S+", test_list.read_text("utf-8-sig", "replace").replace("\\", "/"))
        present = {_short(entry.path) for entry in entries}
        listing.note_absent([name for name in tested if name.lower() not in present], TEST_LIST)
        if request.official:
            names = {name.lower() for name in tested}
            listing.entries = [replace(e, given="test" if _short(e.path) in names else "train") for e in entries]
    elif request.official:
        raise ReelgateError(f"{test_list} is missing. Download it, or leave out --split official.")
    return listing


def _short(file: Path) -> str:
    return f"{file.parent.name}/{file.name}".lower()


def _entry(file: Path) -> Entry:
    label = FOLDERS[file.parent.name.lower()]
    method = "Celeb-synthesis" if label == "fake" else ""
    if name := NAME.fullmatch(file.stem):
        donor = f"celeb:{name[2]}" if name[2] else ""
        return Entry(file, label, method, (f"celeb:{name[1]}",), donor, footage=f"celeb:{name[1]}_{name[3]}")
    return Entry(file, label, method, (f"celeb:{file.stem}",))
