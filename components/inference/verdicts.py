"""A file's verdict, from its faces' scores as a whole and over time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from reelgate.components.common.errors import some
from reelgate.components.inference.fusion import Scoring, log_odds
from reelgate.components.inference.stretches import GAP, WINDOWS, Stretch, allowance, shots, standing_out
from reelgate.components.video.clips import Footage, Trail


@dataclass(frozen=True)
class Frame:
    time: float
    box: list[float]
    score: float


@dataclass(frozen=True)
class Face:
    score: float
    streams: list[str]  # those that had enough frames of it
    frames: list[Frame]


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    face: int  # its place among the faces
    score: float


@dataclass(frozen=True)
class Coverage:
    seconds: float
    frames_examined: int
    longest_gap: float

    @classmethod
    def of(cls, footage: Footage) -> "Coverage":
        looked, seconds = np.unique(footage.looked), footage.facts.seconds if footage.facts else 0.0
        return cls(round(seconds, 3), len(looked), round(float(np.diff([0, *looked, seconds]).max()), 3))


@dataclass(frozen=True)
class Verdict:
    verdict: str
    score: float | None
    reason: str
    faces: list[Face]
    coverage: Coverage
    segments: list[Segment] = field(default_factory=list)


def frame_at(time: float, box: np.ndarray, score: float) -> Frame:
    return Frame(round(float(time), 3), [round(float(edge), 1) for edge in box], round(float(score), 4))


def over_time(
    whole: dict[int, Face], footage: Footage, scoring: Scoring, stream: str
) -> tuple[list[Face], list[Segment]]:
    """The faces with what the scan of `stream` adds. A short clip's score changes only for a stretch."""
    threshold, trails = float(log_odds(scoring.threshold)), footage.trails
    seconds = sum(trail.times[shot][-1] - trail.times[shot][0] for trail in trails for shot in shots(trail.times))
    many = 0 if footage.gapless else allowance(len(trails), np.hypot(scoring.video_spread, scoring.frame_spread))
    faces = [replace(f, score=float(expit(log_odds(f.score) - many))) if many else f for f in whole.values()]
    places, segments = {track: place for place, track in enumerate(whole)}, []
    for trail in trails:
        place = places.get(trail.face) if trail.face is not None else None
        found = standing_out(trail.times, trail.odds, threshold, scoring.frame_spread, seconds)
        # In a long video, and for a face that no sample caught, the scan has seen more than the clips have.
        level = float(trail.odds.mean()) - many if place is None or not footage.gapless else -np.inf
        sustained = trail.times[-1] - trail.times[0] >= WINDOWS[0]
        condemned = place is not None and faces[place].score >= scoring.threshold
        if (sustained and level >= threshold) or (condemned and footage.gapless):
            outside = _outside(trail, found)
            if not found or (len(outside) and outside.mean() >= threshold):
                odds = level if level >= threshold else float(log_odds(faces[place or 0].score))
                found = [Stretch(trail.times[s][0], trail.times[s][-1], odds) for s in shots(trail.times)]
        if place is None and (found or (sustained and not whole)):
            faces, place = [*faces, Face(float(expit(level)), [stream], [])], len(faces)
        if place is not None:
            faces[place] = _with(faces[place], trail, found, scoring.threshold, footage.gapless)
            segments += [
                Segment(round(float(s.start), 2), round(float(s.end), 2), place, float(expit(s.odds))) for s in found
            ]
    placed = {segment.face for segment in segments}
    for place, face in enumerate(faces):
        if face.score >= scoring.threshold and place not in placed:
            segments.append(Segment(face.frames[0].time, face.frames[-1].time, place, face.score))
    return faces, sorted(segments, key=lambda segment: (segment.start, segment.face))


def _outside(trail: Trail, found: Sequence[Stretch]) -> np.ndarray:
    inside = np.zeros(len(trail.times), bool)
    for stretch in found:
        inside |= (trail.times >= stretch.start) & (trail.times <= stretch.end)
    return trail.odds[~inside]


def _with(face: Face, trail: Trail, found: Sequence[Stretch], threshold: float, gapless: bool) -> Face:
    """A face that the clips settle is left as it is."""
    if gapless and face.frames and (not found or face.score >= threshold):
        return face
    seen = (frame_at(*row) for row in zip(trail.times, trail.boxes, expit(trail.odds), strict=True))
    frames = {frame.time: frame for frame in [*face.frames, *seen]}
    score = (
        max([face.score, *(float(expit(stretch.odds)) for stretch in found)]) if face.score < threshold else face.score
    )
    return Face(score, face.streams, [frames[time] for time in sorted(frames)])


def where(segments: Sequence[Segment], faces: int, coverage: Coverage) -> list[str]:
    """For the reason: the times, unless that is all of one face, and any long stretch that was not looked at."""
    whole = faces == 1 and sum(segment.end - segment.start for segment in segments) >= coverage.seconds - GAP
    spans = [f"{s.start:.1f} to {s.end:.1f} s" + f" in face {s.face + 1}" * (faces > 1) for s in segments]
    told = [f"it looks forged from {some(spans, 5)}"] if segments and coverage.seconds and not whole else []
    if coverage.longest_gap > GAP:
        told.append(f"{coverage.longest_gap:.1f} s of it in a row were not examined")
    return told
