"""Bring a dataset's videos into the workspace. The originals are only ever read."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from reelgate.components.common.errors import ReelgateError, UnreadableError, count
from reelgate.components.common.files import atomic, digest, file_hash
from reelgate.components.common.isolation import Crash, isolated
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import track
from reelgate.components.data.layouts.listing import Entry, Request
from reelgate.components.data.layouts.recognise import recognise
from reelgate.components.data.manifest import Video
from reelgate.components.data.splits import SHARES
from reelgate.components.data.store import Store, Version
from reelgate.components.video.decode import check_file, open_source
from reelgate.components.video.fingerprint import fingerprint
from reelgate.components.video.source import Facts

NAME = re.compile(r"\w[\w.+-]{0,63}")
ENOUGH_PARTS = 5  # to fill three splits with whole parts
FILE_FACTS = ("id", "problem", "codec", "width", "height", "frames", "seconds", "frame_rate", "bit_rate")


@dataclass(frozen=True)
class Added:
    version: Version
    layout: str
    new: int
    absent: int
    notes: list[str]


def add_dataset(
    store: Store,
    request: Request,
    role: str | None = None,
    ignore_given: bool = False,
    shares: Mapping[str, float] = SHARES,
    first: Callable[[list[Video]], None] = lambda _: None,
) -> Added:
    """Add a new dataset, or what is new or changed to a known one. `first` sees it before anything else can."""
    name = request.dataset
    if not NAME.fullmatch(name):
        raise ReelgateError(f"'{name}' cannot name a dataset. Use up to 64 letters, digits, '.', '+', '-' and '_'.")
    current = store.current()
    known = [video for video in current if video.dataset == name]
    if known and role and role != known[0].role:
        raise ReelgateError(f"'{name}' has the role {known[0].role}. To change it, remove the dataset first.")
    role = known[0].role if known else role or "train"

    listing = recognise(request)
    entries = listing.entries
    if role == "holdout" and request.official:
        entries = [entry for entry in entries if entry.given == "test"]
    intake = _Intake(store, current)
    found = []
    for entry, facts in zip(entries, track(in_threads(intake.take, entries), "Reading", len(entries)), strict=True):
        if facts:
            given = "" if ignore_given or role == "holdout" else entry.given
            found.append(
                Video(
                    name,
                    _text(entry.path),
                    label=entry.label,
                    role=role,
                    layout=listing.layout,
                    method=_text(entry.method),
                    keys=_text("\n".join(entry.keys)),
                    donor=entry.donor,
                    footage=_text(entry.footage),
                    part=_text(entry.part),
                    given=given,
                    extra=entry.extra,
                    **facts,
                )
            )
    store.fingerprints.put(intake.prints)
    if all(video.problem for video in found):
        cause = f"{found[0].path}: {found[0].problem}" if found else "Its videos were purged or are not for testing."
        raise ReelgateError(f"No usable video in {request.root}. {cause}")
    if len(found) < len(entries):
        listing.notes.append(f"{count(len(entries) - len(found), 'file')} left out because they were purged")

    parts = {video.part for video in [*known, *found] if video.part}
    if 0 < len(parts) < ENOUGH_PARTS and role == "train":
        listing.notes.append(
            f"With fewer than {ENOUGH_PARTS} parts the split is by original video, so an actor may be on two sides"
        )
    merged = _merge(known, found, by_part=len(parts) >= ENOUGH_PARTS)
    videos = sorted([*(v for v in current if v.dataset != name), *merged], key=lambda v: (v.dataset, v.path, v.id))
    videos = store.split(videos, shares)
    first([video for video in videos if video.dataset == name])
    version = store.save(videos, f"add {name}")
    return Added(version, listing.layout, len(merged) - len(known), listing.absent, listing.notes)


class _Intake:
    """Copies files into the store and reads them, each content once."""

    def __init__(self, store: Store, current: Sequence[Video]) -> None:
        self.workspace = store.workspace
        self.purged = set(store.memory()["purged"])
        self.by_stamp = {(video.path, video.stamp): video for video in current if video.stamp}
        self.by_id = {video.id: video for video in current}
        self.prints: dict[str, np.ndarray] = {}

    def take(self, entry: Entry) -> dict[str, Any] | None:
        """The manifest's fields about the file, or None if it was purged."""
        file = entry.packed or entry.path
        try:
            check_file(file)
            status = file.stat()
            stamp = "" if entry.packed else f"{status.st_size}:{status.st_mtime_ns}"
            known = self.by_stamp.get((_text(entry.path), stamp))
            content_id = known.id if known else file_hash(file)
        except (UnreadableError, PermissionError) as error:
            cause = error.cause if isinstance(error, UnreadableError) else f"{error.strerror}. Make it readable."
            return {"id": digest(_text(entry.path)), "problem": cause}
        if content_id in self.purged:
            return None
        if not (stored := self.workspace.video(content_id)).exists():
            with atomic(stored) as scratch:
                shutil.copyfile(file, scratch)  # never a link: DVC makes what it tracks read-only
        if content_id in self.by_id:
            return {"stamp": stamp} | {name: getattr(self.by_id[content_id], name) for name in FILE_FACTS}
        try:
            found = isolated(_look_into, stored, __name__)
        except UnreadableError as error:
            found = Crash(error.cause)
        if isinstance(found, Crash):
            return {"id": content_id, "stamp": stamp, "problem": found.cause}
        facts, self.prints[content_id] = found
        return {"id": content_id, "stamp": stamp, **asdict(facts)}


def _look_into(path: Path) -> tuple[Facts, np.ndarray]:
    source = open_source(path)
    return source.facts, fingerprint(source)


def _merge(known: Sequence[Video], found: Sequence[Video], by_part: bool) -> list[Video]:
    """A known dataset with what was just listed laid over it. Only an unreadable file is ever replaced."""
    listed = {(video.path, video.id) for video in found}
    paths = {video.path for video in found}
    rows = {(v.path, v.id): v for v in known if not (v.problem and v.path in paths)}
    moved: dict[str, list[Video]] = defaultdict(list)  # rows that the listing may hold under another path
    for place, video in rows.items():
        if place not in listed:
            moved[video.id].append(video)
    for video in found:
        old = rows.pop((video.path, video.id), None)
        # A copy on another side, with the first still in place, is a leak to report and not a move.
        gone = (v for v in moved[video.id] if v.given == video.given or not Path(v.path).exists())
        if not old and (old := next(gone, None)):
            moved[video.id].remove(old)
            del rows[old.path, old.id]
        if video.part and (video.part in old.ties if old else by_part):
            video = replace(video, keys=f"{video.keys}\n{video.part}")
        if old and old.corrected:
            video = replace(video, label=old.label, corrected=old.corrected)
        if old and (old.given, old.keys) == (video.given, video.keys):
            video = replace(video, split=old.split, group=old.group)
        rows[video.path, video.id] = video
    return list(rows.values())


def _text(name: Path | str) -> str:
    """A file name as text that can be stored, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")
