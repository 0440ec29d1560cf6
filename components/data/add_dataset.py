"""Bring a dataset's videos into the workspace. The originals are only ever read."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import track
from reelgate.components.data.erasure import secure
from reelgate.components.data.holdout_move import moved_name
from reelgate.components.data.intake import Intake, as_text
from reelgate.components.data.layouts.listing import Entry, Listing, Request
from reelgate.components.data.layouts.recognise import recognise
from reelgate.components.data.manifest import Video
from reelgate.components.data.split_notes import split_notes
from reelgate.components.data.splits import SHARES
from reelgate.components.data.store import Store, Version

Item = TypeVar("Item")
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

    listing, intake = recognise(request), Intake(store.workspace, current, request.scratch, copying=not dry_run)
    if role == "holdout" and request.official:
        reason = "are not in the official test split"
        listing.entries = _without(listing.entries, lambda entry: entry.given != "test", reason, listing)
    read = track(in_threads(intake.take, listing.entries), "Reading", len(listing.entries))
    given = not ignore_given and role != "holdout"
    found = [
        _video(entry, facts, dataset=name, role=role, layout=listing.layout, given=entry.given if given else "")
        for entry, facts in zip(listing.entries, read, strict=True)
        if facts
    ]
    store.fingerprints.put(intake.prints)
    if all(video.problem for video in found):
        cause = f"{found[0].path}: {found[0].problem}" if found else "Its videos were purged or are not for testing."
        raise ReelgateError(f"No usable video in {request.root}. {cause}")
    if purged := len(listing.entries) - len(found):
        listing.notes.append(f"{count(purged, 'file')} left out because they show footage or people that were purged")
    moved = {video.id for video in current if role == "holdout" and video.dataset == moved_name(name)}
    found = _without(found, lambda video: video.id in moved, f"were moved to '{moved_name(name)}'", listing)

    parts = {video.part for video in [*known, *found] if video.part}
    if 0 < len(parts) < ENOUGH_PARTS and role == "train":
        listing.notes.append(
            f"With fewer than {ENOUGH_PARTS} parts the split is by original video, so an actor may be in two splits"
        )
    merged = _merge(known, found, by_part=len(parts) >= ENOUGH_PARTS)
    videos = sorted([*(v for v in current if v.dataset != name), *merged], key=lambda v: (v.dataset, v.path, v.id))
    videos, had = store.split(videos, shares), {video.id for video in known}
    new = [video for video in videos if video.dataset == name and video.id not in had]
    earlier = [video for video in videos if video.dataset != name or video.id in had]
    listing.notes += split_notes(new, earlier, store.memory().splits)
    own, version = [video for video in videos if video.dataset == name], None
    if dry_run:
        store.fingerprints.erase(i for i in intake.prints if not store.workspace.video(i).exists())
    else:
        first(own)
        version = store.save(videos, f"add {name}")
    left_out = {reason: len(files) for reason, files in listing.left_out.items()}
    return Added(version, listing.layout, len(merged) - len(known), listing.absent, listing.notes, left_out, own)


def _video(entry: Entry, facts: Mapping[str, Any], **fields: Any) -> Video:
    names: dict[str, Any] = {name: as_text(getattr(entry, name)) for name in ("path", "method", "footage", "part")}
    labels = {name: getattr(entry, name) for name in ("label", "donor", "extra", "periods")}
    return Video(keys=as_text("\n".join(entry.keys)), **names, **labels, **facts, **fields)


def _without(items: list[Item], unwanted: Callable[[Item], bool], because_they: str, listing: Listing) -> list[Item]:
    if len(kept := [item for item in items if not unwanted(item)]) < len(items):
        listing.notes.append(f"{count(len(items) - len(kept), 'file')} left out because they {because_they}")
    return kept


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
        # A copy in another split, with the first still in place, is a leak to report and not a move.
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
