"""Tell which sightings are the same face."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from reelgate.components.video.boxes import centres, sides, squared
from reelgate.components.video.crop import cut

NEAR = 1.5  # face widths that a face may move between searches
ALIKE_IF_NEAR = 0.75  # below this a face in the same place is someone else, after a cut
ALIKE_ANYWHERE = 0.85
SURE = 0.99  # the confidence that a face seen in one search alone needs


@dataclass(frozen=True, eq=False)
class Sighting:
    frame: int
    box: np.ndarray
    confidence: float
    colours: np.ndarray  # of the hair, the face and the clothes with what is beside them, at unit length

    @classmethod
    def of(cls, number: int, frame: np.ndarray, face: np.ndarray) -> "Sighting":
        bands = np.split(cut(frame, squared(face[:4], 2.2), 24), 3)
        counts = np.ravel([cv2.calcHist([band], [0, 1, 2], None, [6, 6, 6], [0, 256] * 3) for band in bands])
        return cls(number, face[:4], float(face[4]), np.sqrt(counts / counts.sum()))


Track = list[Sighting]


def link(searches: list[list[Sighting]]) -> list[Track]:
    """The faces of a video from its searches, the most prominent first."""
    tracks: list[Track] = []
    for sightings in searches:
        for sighting, owner in zip(sightings, attribute(sightings, tracks), strict=True):
            if owner is None:
                tracks.append([sighting])
            else:
                tracks[owner].append(sighting)
    tracks.sort(key=prominence, reverse=True)
    # One weak sighting beside real faces is usually a pattern in the background.
    return [track for rank, track in enumerate(tracks) if not rank or track[1:] or track[0].confidence >= SURE]


def prominence(track: Track) -> float:
    return sum(float(sides(sighting.box)) for sighting in track)


def attribute(sightings: list[Sighting], tracks: list[Track]) -> list[int | None]:
    """The track that each sighting of one frame belongs to, if any."""
    return _assigned(sightings, np.array([[_fit(sighting, track) for track in tracks] for sighting in sightings]))


def nearest(sightings: list[Sighting], earlier: list[Sighting]) -> list[int | None]:
    """Within one scene: the earlier sighting that each one follows, by place alone."""
    return _assigned(sightings, np.array([[_closeness(new, old) for old in earlier] for new in sightings]))


def _assigned(sightings: list[Sighting], fit: np.ndarray) -> list[int | None]:
    owners: list[int | None] = [None] * len(sightings)
    for row, column in _best_pairs(fit) if fit.size else ():
        if fit[row, column]:
            owners[row] = int(column)
    return owners


def _best_pairs(fit: np.ndarray) -> Iterable[tuple[int, int]]:
    if 1 in fit.shape:  # as in most videos, which then need not wait for the import
        return [divmod(int(fit.argmax()), fit.shape[1])]
    from scipy.optimize import linear_sum_assignment

    return zip(*linear_sum_assignment(fit, maximize=True), strict=True)


def _fit(sighting: Sighting, track: Track) -> float:
    """Zero if the sighting cannot be this face. The track's sightings just before and after it decide."""
    before = [other for other in track if other.frame <= sighting.frame][-1:]
    after = [other for other in track if other.frame > sighting.frame][:1]
    return max(_match(sighting, other) for other in before + after)


def _closeness(a: Sighting, b: Sighting) -> float:
    distance, near = _distance(a, b)
    return near / (1 + distance)


def _distance(a: Sighting, b: Sighting) -> tuple[float, bool]:
    """In face widths, and whether a face could have moved so between two searches."""
    small, large = sorted([float(sides(a.box)), float(sides(b.box))])
    distance = float(np.linalg.norm(centres(a.box) - centres(b.box))) / large
    return distance, distance < NEAR and small > large / 2


def _match(a: Sighting, b: Sighting) -> float:
    (distance, near), likeness = _distance(a, b), float(a.colours @ b.colours)
    return likeness + 1 / (1 + distance) if likeness >= (ALIKE_IF_NEAR if near else ALIKE_ANYWHERE) else 0.0
