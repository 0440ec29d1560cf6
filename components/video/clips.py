"""The one way from a file to the pictures that a model sees, in training, evaluation and service alike."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from reelgate.components.common.compute import one_thread
from reelgate.components.video.boxes import overlap, sides, squared
from reelgate.components.video.crop import cut, filtered, grey
from reelgate.components.video.damage import Damage, Damaged
from reelgate.components.video.decode import decoding
from reelgate.components.video.finder import Finder
from reelgate.components.video.flow import flow_picture, lucas_kanade
from reelgate.components.video.inputs import Input
from reelgate.components.video.landmarks import aligned
from reelgate.components.video.picking import Picker
from reelgate.components.video.source import Facts, Source
from reelgate.components.video.tracks import Sighting, Track, attribute, link

STAYS_IN_BOX = 0.3  # the overlap of a face's two boxes that a flow picture needs
LEAST_STEPS = 4  # the frames of a face that make a sequence
ROW_FACTS = ("faces", "times", "boxes", "runs")  # what a clip tells of each picture


@dataclass(frozen=True)
class Clip:
    """One input's pictures of one video, a row for each face in each sampled frame."""

    pixels: np.ndarray  # (rows, size, size, 3) bytes
    faces: np.ndarray  # whose picture it is; face 0 is the most prominent
    times: np.ndarray
    boxes: np.ndarray
    runs: np.ndarray  # which run of frames it is from
    sampled: int  # frames that were sampled, with a face or without
    broken: int = 0  # flow fields that were not finite, and were left out

    @classmethod
    def of(cls, record: Mapping[str, Any], pixels: np.ndarray | None) -> Self:
        return cls(
            pixels=np.zeros(0, np.uint8) if pixels is None else pixels,
            faces=np.array(record["faces"], int),
            times=np.array(record["times"]),
            boxes=np.array(record["boxes"], np.float32).reshape(-1, 4),
            runs=np.array(record["runs"], int),
            sampled=record["sampled"],
            broken=record["broken"],
        )

    def record(self) -> dict[str, Any]:
        """All but the pixels, as JSON."""
        rows = {name: getattr(self, name).tolist() for name in ROW_FACTS}
        return rows | {"sampled": self.sampled, "broken": self.broken}

    def only(self, rows: np.ndarray) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in ("pixels", *ROW_FACTS)})

    def units(self, steps: int) -> np.ndarray:
        """The rows that a network takes at once, as (units, steps): single pictures, or a face through a run.

        Where the face is in fewer frames than there are steps, frames repeat.
        """
        if steps == 1:
            return np.arange(len(self.faces))[:, None]
        pairs = sorted(set(zip(self.runs.tolist(), self.faces.tolist(), strict=True)))
        groups = [np.flatnonzero((self.runs == run) & (self.faces == face)) for run, face in pairs]
        units = [rows[np.arange(steps) * len(rows) // steps] for rows in groups if len(rows) >= min(steps, LEAST_STEPS)]
        return np.array(units, int).reshape(-1, steps)


class Trail(NamedTuple):
    """One face in one scene, as a watcher scored it over time."""

    face: int | None  # in the clips, if it is in them
    times: np.ndarray
    boxes: np.ndarray
    odds: np.ndarray


class Watcher(Protocol):
    """It is shown frames of its own choice while the clips are cut."""

    looked: list[float]

    def begin(self, source: Source, picker: Picker) -> set[int]: ...

    def see(self, number: int, frame: np.ndarray, found: list[Sighting] | None) -> None: ...

    def finish(self, faces: Sequence[Track]) -> list[Trail]: ...


@dataclass(frozen=True)
class Footage:
    clips: dict[Input, Clip]
    notes: list[str]  # damage to the file
    # Where it comes straight from the file:
    facts: Facts | None = None
    looked: Sequence[float] = ()  # the times of the frames that were examined
    trails: Sequence[Trail] = ()
    gapless: bool = True  # the clips' samples are from all of it
    start: float = 0.0  # the time stamp of its first frame

    @property
    def face_size(self) -> float:
        """Of the most prominent face, in pixels; 0 if there is none."""
        boxes = [clip.boxes[clip.faces == clip.faces.min()] for clip in self.clips.values() if len(clip.faces)]
        return round(float(np.median(sides(boxes[0]))), 1) if boxes else 0.0


def crop_for(spec: Input, frame: np.ndarray, box: np.ndarray) -> np.ndarray:
    crop = (
        aligned(frame, box, spec.margin, spec.size) if spec.align else cut(frame, squared(box, spec.margin), spec.size)
    )
    return filtered(crop, spec.sharpen, spec.blur)


@dataclass
class _Cutter:
    """Collects one input's pictures as the frames go by."""

    spec: Input
    frames: dict[int, int]  # the run that each is in
    pictures: list[tuple[Sighting, np.ndarray]] = field(default_factory=list)
    # Flow pictures that are half made, by the frame that completes them.
    waiting: dict[int, list[tuple[Sighting, np.ndarray]]] = field(default_factory=lambda: defaultdict(list))
    partners: dict[Sighting, Sighting] = field(default_factory=dict)
    broken: int = 0

    def see(self, number: int, frame: np.ndarray, sightings: list[Sighting]) -> None:
        for first, before in self.waiting.pop(number, []):
            self._finish_flow(first, before, frame, sightings)
        for sighting in sightings if number in self.frames else ():
            crop = crop_for(self.spec, frame, sighting.box)
            if self.spec.kind == "rgb":
                self.pictures.append((sighting, crop))
            else:
                self.waiting[number + self.spec.reach].append((sighting, grey(crop)))

    def _finish_flow(self, first: Sighting, before: np.ndarray, frame: np.ndarray, seen: list[Sighting]) -> None:
        overlaps = [overlap(first.box[None], sighting.box[None]).item() for sighting in seen]
        if max(overlaps, default=0) < STAYS_IN_BOX:
            return
        # Both frames are cut with the first box, or the face finder's jitter would count as motion.
        flow = lucas_kanade(before, grey(crop_for(self.spec, frame, first.box)))
        if np.isfinite(flow).all():
            self.partners[first] = seen[int(np.argmax(overlaps))]
            self.pictures.append((first, flow_picture(flow)))
        else:
            self.broken += 1

    def clip(self, owners: dict[Sighting, int | None], source: Source) -> Clip:
        kept = [
            (sighting, picture)
            for sighting, picture in self.pictures
            if owners[sighting] is not None and owners[self.partners.get(sighting, sighting)] == owners[sighting]
        ]
        return Clip(
            pixels=np.array([picture for _, picture in kept], np.uint8).reshape(-1, *[self.spec.size] * 2, 3),
            faces=np.array([owners[sighting] for sighting, _ in kept], int),
            times=source.times[[sighting.frame for sighting, _ in kept]],
            boxes=source.shrunk * np.array([sighting.box for sighting, _ in kept], np.float32).reshape(-1, 4),
            runs=np.array([self.frames[sighting.frame] for sighting, _ in kept], int),
            sampled=len(self.frames),
            broken=self.broken,
        )


@one_thread()
def read_clips(
    path: Path, inputs: Iterable[Input], damage: Damage | None = None, watcher: Watcher | None = None
) -> Footage:
    """Decode a file once for all the inputs. Each input's clip is what it would be if asked for alone."""
    with decoding(path) as source:
        return _cut_clips(Damaged(source, damage) if damage else source, inputs, watcher)


def _cut_clips(source: Source, inputs: Iterable[Input], watcher: Watcher | None) -> Footage:
    picker = Picker(source)
    cutters = [
        _Cutter(spec, {frame: number for number, run in enumerate(picker.runs(spec)) for frame in run})
        for spec in dict.fromkeys(inputs)
    ]
    finder = Finder(picker.search_frames, source.cropped)
    wanted = {frame + ahead for c in cutters for frame in c.frames for ahead in (0, c.spec.reach)}
    watched, seen, looked = watcher.begin(source, picker) if watcher else set(), [], []
    for number, frame in source.frames(wanted | finder.search_frames | watched):
        if number in wanted or number in finder.search_frames:
            seen.append(finder.find(number, frame))
            for cutter in cutters:
                cutter.see(number, frame, seen[-1])
        if number in wanted:
            looked.append(float(source.times[number]))
        if watcher and number in watched:
            watcher.see(number, frame, seen[-1] if picker.gapless else None)
    if not seen:
        raise source.refuse("none of its frames decodes. Copy or export it again.")
    tracks = link(finder.searches)
    owners: dict[Sighting, int | None] = {}
    for sightings in seen:
        owners.update(zip(sightings, attribute(sightings, tracks), strict=True))
    clips = {cutter.spec: cutter.clip(owners, source) for cutter in cutters}
    if not (watcher and watched):
        return Footage(clips, source.notes, source.facts, looked, start=source.start)
    trails = watcher.finish(tracks)
    return Footage(clips, source.notes, source.facts, [*looked, *watcher.looked], trails, picker.gapless, source.start)
