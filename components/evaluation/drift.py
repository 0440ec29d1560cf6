"""Does live traffic still look like the validation data? Traffic has no labels, so this says nothing of accuracy."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from reelgate.components.evaluation.observations import Observation

LEAST_DECISIONS = 50
ERROR = 0.01  # the chance of a false alarm in one comparison, over all its measures
LEAST_DISTANCE, LEAST_RATE_CHANGE = 0.2, 0.05  # less is no news, however sure
PROPERTIES = {
    "face_size": "face size",
    "short_side": "picture size",
    "seconds": "length",
    "frame_rate": "frame rate",
    "bit_rate": "bit rate",
}
MEASURES = 4 + len(PROPERTIES)


@dataclass(frozen=True)
class Shift:
    measure: str
    validation: float | str  # a rate, a median or the commonest value
    live: float | str
    distance: float  # the difference of two rates, or the largest between two distributions
    chance: float  # of so large a one, if nothing had changed
    drifted: bool


def compare(validation: Sequence[Observation], live: Sequence[Mapping[str, Any]], share_of_fakes: float) -> list[Shift]:
    """Validation data is about half fake and traffic is not, so its classes are weighted to the team's share."""
    fake = np.array([row.label == "fake" for row in validation])
    weights = np.where(fake, share_of_fakes / max(fake.sum(), 1), (1 - share_of_fakes) / max((~fake).sum(), 1))

    def both(name: str, scored: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ours = [place for place, row in enumerate(validation) if not scored or row.verdict != "abstain"]
        theirs = [row[name] for row in live if not scored or row["verdict"] != "abstain"]
        return np.array([getattr(validation[place], name) for place in ours]), weights[ours], np.array(theirs)

    codecs = both("codec", scored=False)
    shifts = [
        _rate("abstentions", *both("verdict", scored=False), "abstain"),
        max((_rate(f"share of {c}", *codecs, c) for c in sorted({*codecs[0], *codecs[2]})), key=_weightiest),
    ]
    if any(row["verdict"] != "abstain" for row in live):
        shifts += [
            _rate("flag rate", *both("verdict", scored=True), "fake"),
            _distribution("scores", *both("score", scored=True)),
            *(_distribution(words, *both(name, scored=True)) for name, words in PROPERTIES.items()),
        ]
    return shifts


def _weightiest(shift: Shift) -> tuple[bool, float]:
    return shift.drifted, shift.distance


def _worth(weights: np.ndarray) -> float:
    """How many equal videos these weighted ones are worth (Kish)."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def _rate(measure: str, before: np.ndarray, weights: np.ndarray, live: np.ndarray, value: str) -> Shift:
    expected, hits = float(np.average(before == value, weights=weights)), int((live == value).sum())
    size = round(_worth(weights))
    table = [[round(expected * size), size - round(expected * size)], [hits, len(live) - hits]]
    chance, distance = float(stats.fisher_exact(table).pvalue), abs(hits / len(live) - expected)
    drifted = distance >= LEAST_RATE_CHANGE and chance < ERROR / MEASURES
    return Shift(measure, expected, hits / len(live), distance, chance, drifted)


def _distribution(measure: str, before: np.ndarray, weights: np.ndarray, live: np.ndarray) -> Shift:
    """Kolmogorov and Smirnov's test, with weights on one side."""
    order, points = np.argsort(before), np.concatenate([before, live])
    below = np.append(0, weights[order].cumsum() / weights.sum())
    ours = below[np.searchsorted(before[order], points, side="right")]
    distance = float(np.abs(ours - np.searchsorted(np.sort(live), points, side="right") / len(live)).max())
    chance = float(stats.kstwobign.sf(distance / math.sqrt(1 / _worth(weights) + 1 / len(live))))
    median = float(before[order][np.searchsorted(below[1:], 0.5)])
    drifted = distance >= LEAST_DISTANCE and chance < ERROR / MEASURES
    return Shift(measure, median, float(np.median(live)), distance, chance, drifted)
