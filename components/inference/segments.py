"""Join the faces' scores as a whole with what the scan saw of them over time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from reelgate.components.inference.fusion import Scoring, log_odds
from reelgate.components.inference.stretches import WINDOWS, Stretch, allowance, shots, standing_out
from reelgate.components.inference.verdicts import Face, Segment, frame_at
from reelgate.components.video.clips import Footage, Trail

LEAST_SAMPLES = 4  # of a face in a long video, for its score as a whole to count


def over_time(
    whole: dict[int, Face], footage: Footage, scoring: Scoring, stream: str
) -> tuple[list[Face], list[Segment]]:
    """`stream` is the one that scanned. A short clip's score changes only where a stretch of it stands out."""
    threshold, trails, long = float(log_odds(scoring.threshold)), footage.trails, not footage.gapless
    seconds = sum(trail.times[shot][-1] - trail.times[shot][0] for trail in trails for shot in shots(trail.times))
    many = allowance(len(trails), np.hypot(scoring.video_spread, scoring.frame_spread)) if long else 0.0
    if long:
        whole = _discounted(whole, trails, stream, many)
    faces, places, segments = list(whole.values()), {track: place for place, track in enumerate(whole)}, []
    for trail in trails:
        place = None if trail.face is None else places.get(trail.face)
        # Where the clips' samples have left it out, the scan says how it scores as a whole.
        level = float(trail.odds.mean()) - many
        if not long and trail.face is not None and trail.face in whole:
            level = float(log_odds(whole[trail.face].score))
        elif trail.times[-1] - trail.times[0] < WINDOWS[0]:
            continue
        found = standing_out(trail.times, trail.odds, threshold, scoring.frame_spread, seconds)
        if level >= threshold and (not found or _outside(trail, found) >= threshold):
            found = [Stretch(trail.times[shot][0], trail.times[shot][-1], level) for shot in shots(trail.times)]
        if place is None:
            if not (found or long or not whole):
                continue
            faces, place = [*faces, Face(0.0, [stream], [], trail.face)], len(faces)
            places |= {} if trail.face is None else {trail.face: place}
        if long or not faces[place].frames or (found and faces[place].score < scoring.threshold):
            faces[place] = _with(faces[place], trail, max([level, *(stretch.odds for stretch in found)]))
        segments += [
            Segment(round(float(s.start), 2), round(float(s.end), 2), place, float(expit(s.odds))) for s in found
        ]
    for place in sorted(set(range(len(faces))) - {segment.face for segment in segments}):
        if faces[place].score >= scoring.threshold:
            segments.append(Segment(*_span(faces, place, footage), place, faces[place].score))
    return faces, sorted(segments, key=lambda segment: (segment.start, segment.face))


def _discounted(whole: dict[int, Face], trails: Sequence[Trail], stream: str, many: float) -> dict[int, Face]:
    """A long video's few samples are shared among its faces, and a face with one or two of them scores by chance."""
    sampled = {
        track: face for track, face in whole.items() if stream in face.streams and len(face.frames) >= LEAST_SAMPLES
    }
    scanned = any(trail.times[-1] - trail.times[0] >= WINDOWS[0] for trail in trails)
    return {
        track: replace(face, score=float(expit(log_odds(face.score) - many)))
        for track, face in (sampled if scanned else whole).items()
    }


def _outside(trail: Trail, found: Sequence[Stretch]) -> float:
    """Its mean score apart from those stretches."""
    inside = np.any([(trail.times >= stretch.start) & (trail.times <= stretch.end) for stretch in found], axis=0)
    return -np.inf if inside.all() else float(trail.odds[~inside].mean())


def _with(face: Face, trail: Trail, odds: float) -> Face:
    seen = (frame_at(*row) for row in zip(trail.times, trail.boxes, expit(trail.odds), strict=True))
    frames = {frame.time: frame for frame in [*face.frames, *seen]}
    return replace(face, score=max(face.score, float(expit(odds))), frames=[frames[time] for time in sorted(frames)])


def _span(faces: Sequence[Face], place: int, footage: Footage) -> tuple[float, float]:
    """The one face of a clip that is too short to scan is judged as one piece."""
    if footage.facts and not footage.trails and len(faces) == 1 and footage.facts.seconds < 2 * WINDOWS[0]:
        return 0.0, round(footage.facts.seconds, 2)
    return faces[place].frames[0].time, faces[place].frames[-1].time
