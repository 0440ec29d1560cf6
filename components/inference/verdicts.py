"""The parts of a file's verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from reelgate.components.common.errors import some
from reelgate.components.inference.stretches import GAP
from reelgate.components.video.clips import Footage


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
    track: int | None = None  # in the clips, for an explanation. It is not part of an answer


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


def where(segments: Sequence[Segment], faces: int, coverage: Coverage) -> list[str]:
    """For the reason: the times, unless that is all of one face, and any long stretch that was not looked at."""
    whole = faces == 1 and sum(segment.end - segment.start for segment in segments) >= coverage.seconds - GAP
    spans = [f"{s.start:.1f} to {s.end:.1f} s" + f" in face {s.face + 1}" * (faces > 1) for s in segments]
    told = [f"it looks forged from {some(spans, 5)}"] if segments and coverage.seconds and not whole else []
    if coverage.longest_gap > GAP:
        told.append(f"{coverage.longest_gap:.1f} s of it in a row were not examined")
    return told
