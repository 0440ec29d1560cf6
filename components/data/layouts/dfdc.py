"""The Deepfake Detection Challenge: parts with metadata.json, a test set with labels.csv, or a face from each video."""

import re
from collections.abc import Iterator
from pathlib import Path

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import read_json
from reelgate.components.data.layouts.listing import Entry, Listing, Request
from reelgate.components.data.layouts.records import EXTRA, read_records
from reelgate.components.data.layouts.words import LABEL_WORDS

NAME = re.compile(r"[a-z]{10}\.mp4")
FACES = "faces_224"
TEST_LABELS = {"1": "fake", "0": "real"}


def read(request: Request) -> Listing | None:
    named: list[Entry] = []
    for file in request.files:
        if file.name == "metadata.json":
            named += _training_part(file, request.official)
        elif file.name == "labels.csv":
            named += _test_set(file, request.official)
        elif file.name == "metadata.csv" and (file.parent / FACES).is_dir():
            named += _faces(file)
    if not named:
        return None
    listing = Listing("dfdc", [], has_official_split=True)
    listing.add_named(request, named, "the metadata")
    originals = {entry.footage.removeprefix("dfdc:") for entry in listing.entries}
    listing.note_absent(sorted(originals - {f"{entry.path.stem}.mp4" for entry in named}), "'original'")
    return listing


def _training_part(metadata: Path, official: bool) -> Iterator[Entry]:
    records = read_json(metadata)
    if not isinstance(records, dict) or not all(isinstance(record, dict) for record in records.values()):
        return
    if not any("label" in record for record in records.values()):
        return
    if any("group" in r or str(r.get("split", "train")).strip().lower() != "train" for r in records.values()):
        raise ReelgateError(f"{metadata} has groups or splits, which DFDC's has not. Add that file, as a manifest.")
    folder = metadata.parent
    for name, record in records.items():
        if not (label := LABEL_WORDS.get(str(record.get("label")).strip().lower())):
            raise ReelgateError(f"{metadata}: {name} has the label {record.get('label')!r}. Write REAL or FAKE.")
        key = f"dfdc:{record.get('original') or name}"
        method = "DFDC" if label == "fake" else ""
        yield Entry(
            folder / name,
            label,
            method,
            (key,),
            footage=key,
            part=f"dfdc:{folder.name}",
            given="train" if official else "",
        )


def _faces(metadata: Path) -> Iterator[Entry]:
    """Kaggle's crops, each named after its video."""
    for where, cells in read_records(metadata):
        if not (label := LABEL_WORDS.get(cells.get("label", "").lower())):
            raise ReelgateError(f"{metadata}, {where}: '{cells.get('label', '')}' is not a label. Write REAL or FAKE.")
        if EXTRA + "original" not in cells:
            raise ReelgateError(f"{metadata} has no column 'original', which ties a fake to its source. Restore it.")
        original = cells[EXTRA + "original"] if label == "fake" else ""
        key = f"dfdc:{Path(original or cells['path']).stem}.mp4"
        picture = metadata.parent / FACES / f"{Path(cells['path']).stem}.jpg"
        yield Entry(picture, label, "DFDC" * (label == "fake"), (key,), footage=key)


def _test_set(labels: Path, official: bool) -> list[Entry]:
    """Nothing unless the file is surely DFDC's, because elsewhere 1 may mean real."""
    try:
        records = [record for _, record in read_records(labels)]
    except ReelgateError:
        return []
    if not all(r.keys() == {"path", "label"} and r["label"] in TEST_LABELS for r in records):
        return []
    if "dfdc" not in labels.parent.name.lower() and not all(NAME.fullmatch(r["path"]) for r in records):
        return []
    return [
        Entry(
            labels.parent / r["path"],
            TEST_LABELS[r["label"]],
            "DFDC" if r["label"] == "1" else "",
            (f"dfdc:{r['path']}",),
            footage=f"dfdc:{r['path']}",
            given="test" if official else "",
        )
        for r in records
    ]
