"""Look at all of a video: each face once a second, and then closer where its score stands out.

Crops are scored as they go by, so memory does not grow with the length.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from reelgate.components.inference.stretches import usual_level
from reelgate.components.video.clips import Trail, crop_for
from reelgate.components.video.finder import Finder
from reelgate.components.video.inputs import Input
from reelgate.components.video.picking import Picker
from reelgate.components.video.source import Source
from reelgate.components.video.tracks import Sighting, Track, attribute, nearest

SHORTEST = 3  # seconds. In less, no stretch could be told from the rest
CLOSER = 3  # looks in each second
STANDS_OUT = 1.5  # spreads above a face's usual score, over two seconds
CUT = (
    20  # grey levels between two thumbnails of frames. Within a shot they differ by 3 to 15, across a cut by 30 or more
)
THUMBNAIL = 8
MOST_FACES, REMEMBERED, BATCH = 4, 32, 8


@dataclass
class Scan:
    """For one file. `read_clips` shows it the frames, so that they are decoded once."""

    spec: Input
    score: Callable[[np.ndarray], np.ndarray]  # crops to log odds
    threshold: float
    spread: float
    progress: Callable[[float], None] = lambda _: None
    looked: list[float] = field(default_factory=list)  # the times of all frames, with a face or without

    def begin(self, source: Source, picker: Picker) -> set[int]:
        self._source, times = source, source.times
        self._tracks: list[Track] = []
        self._recent: list[int] = []  # the numbers of the tracks that may go on, the latest last
        self._scenes: dict[int, np.ndarray] = {}  # each track's last frame, tiny
        self._odds: dict[Sighting, float] = {}
        self._waiting: dict[Sighting, np.ndarray] = {}
        if source.sparse or times[-1] < SHORTEST:
            return set()
        # A short video is searched once a second anyway.
        frames = (
            picker.search_frames if picker.gapless else {*_frames_at(times, np.arange(0, times[-1])), len(times) - 1}
        )
        self._finder = Finder(frames, source.cropped)
        return frames

    def see(self, number: int, frame: np.ndarray, found: list[Sighting] | None) -> None:
        sightings = (self._finder.find(number, frame) if found is None else found)[:MOST_FACES]
        scene = _thumbnail(frame)
        # Another light or camera shifts a face's score, so each scene has tracks of its own.
        here = [track for track in self._recent if np.abs(self._scenes[track] - scene).mean() < CUT]
        for sighting, owner in zip(sightings, nearest(sightings, [self._tracks[t][-1] for t in here]), strict=True):
            if (track := len(self._tracks) if owner is None else here[owner]) == len(self._tracks):
                self._tracks.append([])
            self._tracks[track].append(sighting)
            self._scenes[track] = scene
            self._recent = [*(other for other in self._recent[1 - REMEMBERED :] if other != track), track]
            self._take(sighting, frame)
        self.looked.append(time := float(self._source.times[number]))
        self.progress(time / self._source.times[-1])

    def finish(self, faces: Sequence[Track]) -> list[Trail]:
        """`faces` are those of the clips."""
        self._flush()
        tracks = [track for track in self._tracks if len(track) > 1]
        self._look_closer(tracks)
        return [
            Trail(
                _owner(track, faces),
                self._source.times[[sighting.frame for sighting in track]],
                self._source.shrunk * np.array([sighting.box for sighting in track]),
                np.array([self._odds[sighting] for sighting in track]),
            )
            for track in tracks
        ]

    def _look_closer(self, tracks: Sequence[Track]) -> None:
        suspects: dict[int, list[Track]] = {}
        for track in tracks:
            for number in self._suspect_frames(track):
                suspects.setdefault(number, []).append(track)
        finder = Finder(set(suspects), self._source.cropped)
        for number, frame in self._source.frames(suspects) if suspects else ():
            self.looked.append(float(self._source.times[number]))
            sightings = finder.find(number, frame)
            places = [bisect(track, number, key=lambda seen: seen.frame) for track in suspects[number]]
            before = [track[place - 1] for track, place in zip(suspects[number], places, strict=True)]
            for sighting, owner in zip(sightings, nearest(sightings, before), strict=True):
                if owner is not None:
                    suspects[number][owner].insert(places[owner], sighting)
                    self._take(sighting, frame)
        self._flush()

    def _suspect_frames(self, track: Track) -> set[int]:
        frames, odds = [sighting.frame for sighting in track], np.array([self._odds[sighting] for sighting in track])
        times = self._source.times[frames]
        usual, spread = usual_level(times, odds, self.spread)
        high = (odds[1:] + odds[:-1]) / 2 >= max(self.threshold - spread, usual + STANDS_OUT * spread)
        moments = times[:-1][high, None] + np.arange(-CLOSER, 2 * CLOSER) / CLOSER
        near = _frames_at(self._source.times, moments[(moments > times[0]) & (moments < times[-1])])
        return set(near) - set(frames)

    def _take(self, sighting: Sighting, frame: np.ndarray) -> None:
        self._waiting[sighting] = crop_for(self.spec, frame, sighting.box)
        if len(self._waiting) == BATCH:
            self._flush()

    def _flush(self) -> None:
        if self._waiting:
            self._odds.update(
                zip(self._waiting, self.score(np.stack(list(self._waiting.values()))).tolist(), strict=True)
            )
            self._waiting = {}


def _thumbnail(frame: np.ndarray) -> np.ndarray:
    step = max(1, min(frame.shape[:2]) // (8 * THUMBNAIL))
    return cv2.resize(frame[::step, ::step], (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA).astype(np.int16)


def _frames_at(times: np.ndarray, moments: np.ndarray) -> list[int]:
    return np.interp(moments, times, np.arange(len(times))).round().astype(int).tolist()


def _owner(track: Track, faces: Sequence[Track]) -> int | None:
    """The face that it was seen together with most often, or else the one that it looks like."""
    frames = {sighting.frame for face in faces for sighting in face}
    votes = Counter(
        attribute([seen], list(faces))[0] for seen in [s for s in track if s.frame in frames][:8] or track[:8]
    )
    return votes.most_common(1)[0][0]
