"""Bring a dataset's videos into the workspace. The originals are only ever read."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import track
from reelgate.components.data.erasure import secure
from reelgate.components.data.holdout_move import moved_name
from reelgate.components.data.intake import Intake, as_text
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.layouts.recognise import recognise
from reelgate.components.data.manifest import Video
from reelgate.components.data.split_notes import side_notes
from reelgate.components.data.splits import SHARES
from reelgate.components.data.store import Store, Version

NAME = re.compile(r"\w[\w.+-]{0,63}")
ENOUGH_PARTS = 5  # to fill three splits with whole parts


@dataclass(frozen=True)
class Added:
    version: Version | None  # none after a dry run
    layout: str
    new: int
    absent: int
    notes: list[str]
    left_out: dict[str, int]  # files, by the reason
    videos: list[Video]  # all of the dataset


def add_dataset(
    store: Store,
    request: Request,
    role: str | None = None,
    ignore_given: bool = False,
    shares: Mapping[str, float] = SHARES,
    first: Callable[[list[Video]], None] = lambda _: None,
    dry_run: bool = False,
) -> Added:
    """Add a new dataset, or what is new or changed to a known one. `first` sees it before anything else can."""
    name = request.dataset
    if not NAME.fullmatch(name):
        raise ReelgateError(f"'{name}' cannot name a dataset. Use up to 64 letters, digits, '.', '+', '-' and '_'.")
    if not dry_run:
        secure(store)
    current = store.current()
    known = [video for video in current if video.dataset == name]
    if known and role and role != known[0].role:
        raise ReelgateError(f"'{name}' has the role {known[0].role}. To change it, remove the dataset first.")
    role = known[0].role if known else role or "train"

    listing = recognise(request)
    entries = listing.entries
    if role == "holdout" and request.official:
        entries = [entry for entry in entries if entry.given == "test"]
        if others := len(listing.entries) - len(entries):
            listing.notes.append(f"{count(others, 'file')} left out because they are not in the official test split")
    intake = Intake(store.workspace, current, request.scratch, copying=not dry_run)
    found = []
    for entry, facts in zip(entries, track(in_threads(intake.take, entries), "Reading", len(entries)), strict=True):
        if facts:
            given = "" if ignore_given or role == "holdout" else entry.given
            found.append(
                Video(
                    name,
                    as_text(entry.path),
                    label=entry.label,
                    role=role,
                    layout=listing.layout,
                    method=as_text(entry.method),
                    keys=as_text("\n".join(entry.keys)),
                    donor=entry.donor,
                    footage=as_text(entry.footage),
                    part=as_text(entry.part),
                    given=given,
                    extra=entry.extra,
                    periods=entry.periods,
                    **facts,
                )
            )
    store.fingerprints.put(intake.prints)
    if all(video.problem for video in found):
        cause = f"{found[0].path}: {found[0].problem}" if found else "Its videos were purged or are not for testing."
        raise ReelgateError(f"No usable video in {request.root}. {cause}")
    if len(found) < len(entries):
        listing.notes.append(
            f"{count(len(entries) - len(found), 'file')} left out because they show footage or people that were purged"
        )

    moved = {video.id for video in current if role == "holdout" and video.dataset == moved_name(name)}
    if again := sum(video.id in moved for video in found):
        listing.notes.append(f"{count(again, 'file')} left out because they were moved to '{moved_name(name)}'")
        found = [video for video in found if video.id not in moved]

    parts = {video.part for video in [*known, *found] if video.part}
    if 0 < len(parts) < ENOUGH_PARTS and role == "train":
        listing.notes.append(
            f"With fewer than {ENOUGH_PARTS} parts the split is by original video, so an actor may be on two sides"
        )
    merged = _merge(known, found, by_part=len(parts) >= ENOUGH_PARTS)
    videos = sorted([*(v for v in current if v.dataset != name), *merged], key=lambda v: (v.dataset, v.path, v.id))
    videos = store.split(videos, shares)
    had = {video.id for video in known}
    new, earlier = ([v for v in videos if (v.dataset == name and v.id not in had) == fresh] for fresh in (True, False))
    listing.notes += side_notes(new, earlier, store.memory()["sides"])
    own, version = [video for video in videos if video.dataset == name], None
    if dry_run:
        store.fingerprints.erase(i for i in intake.prints if not store.workspace.video(i).exists())
    else:
        first(own)
        version = store.save(videos, f"add {name}")
    left_out = {reason: len(files) for reason, files in listing.left_out.items()}
    return Added(version, listing.layout, len(merged) - len(known), listing.absent, listing.notes, left_out, own)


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
            video = replace(video, label=old.label, corrected=old.corrected, periods="")
        if old and (old.given, old.keys) == (video.given, video.keys):
            video = replace(video, split=old.split, group=old.group)
        rows[video.path, video.id] = video
    return list(rows.values())
