"""Weigh streams, turn raw scores into probabilities and choose the threshold, all on validation videos."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.optimize import minimize

from reelgate.components.inference.fusion import Calibration, Scoring, combination, log_odds, probability
from reelgate.components.training.faces import FaceTable

LEAST_SLOPE = 0.05  # per standard deviation: a model that validates badly gets scores near a half, not reversed
PULL = 20  # on an ensemble's weights towards equal ones, which about this many videos outweigh


def calibrate(weights: Mapping[str, float | None], table: FaceTable, false_positives: float | None = None) -> Scoring:
    scoring, calibrations = weigh(weights, table), {}
    for size in range(1, len(table.means) + 1):
        for names in combinations(table.means, size):
            part = table.seen_by(names)
            calibrations[combination(names)] = fit(*part.labelled(scoring.raw(part.means)))
    scoring = replace(scoring, calibrations=calibrations)
    fake, scores = table.labelled(table.scores(scoring))
    threshold = threshold_for(fake, scores, false_positives) if false_positives else best_threshold(fake, scores)
    return replace(scoring, threshold=threshold)


def weigh(weights: Mapping[str, float | None], table: FaceTable) -> Scoring:
    """The given weights. Without any, each stream is calibrated, and the weights are those of a logistic regression."""
    if given := {name: weight for name, weight in weights.items() if weight is not None and name in table.means}:
        return Scoring(given)
    members = {name: fit(*table.labelled(probability(values))) for name, values in table.means.items()}
    odds = np.column_stack([table.by_video(members[name].odds(probability(table.means[name]))) for name in members])
    odds, fake, equal = np.nan_to_num(odds), table.fake, np.full(len(members), 1 / len(members))
    counts = len(fake) / 2 / np.where(fake, fake.sum(), (~fake).sum())

    def loss(shares: np.ndarray) -> float:
        mixed = odds @ shares
        return float(counts @ (np.logaddexp(0, mixed) - fake * mixed) + PULL / 2 * np.square(shares - equal).sum())

    shares = minimize(loss, equal, bounds=[(1e-3, None)] * len(members)).x
    return Scoring(dict(zip(members, (shares / shares.sum()).tolist(), strict=True)), members)


def fit(fake: np.ndarray, raw: np.ndarray) -> Calibration:
    """Platt scaling with the classes weighted equally, so that the share of fakes in the data is not learned.

    Platt's softened targets keep a perfect separation of few videos from claiming certainty.
    """
    fakes, reals = fake.sum(), (~fake).sum()
    if not fakes or not reals:
        return Calibration()
    values = log_odds(raw)
    centre, spread = values.mean(), max(values.std(), 1e-6)
    targets = np.where(fake, (fakes + 1) / (fakes + 2), 1 / (reals + 2))
    weights = np.where(fake, 1 / fakes, 1 / reals)

    def loss(line: np.ndarray) -> float:
        odds = line[0] * (values - centre) / spread + line[1]
        return float(weights @ (np.logaddexp(0, odds) - targets * odds))

    slope, offset = minimize(loss, [1.0, 0.0], bounds=[(LEAST_SLOPE, None), (None, None)]).x
    return Calibration(float(slope / spread), float(offset - slope * centre / spread))


def best_threshold(fake: np.ndarray, scores: np.ndarray) -> float:
    """The one with the highest balanced accuracy, halfway between two scores; of equals, the nearest to 0.5."""
    distinct = np.unique(scores)
    candidates = np.array([0.5, *(distinct[1:] + distinct[:-1]) / 2])
    missed, passed = (np.searchsorted(np.sort(scores[kind]), candidates) / kind.sum() for kind in (fake, ~fake))
    return float(candidates[np.lexsort((np.abs(candidates - 0.5), (missed - passed).round(9)))[0]])


def threshold_for(fake: np.ndarray, scores: np.ndarray, rate: float) -> float:
    """Just above the k-th highest of n real videos, which a new real video passes with a chance of k / (n + 1).

    With too few real videos for the rate, it is above them all.
    """
    reals = np.sort(scores[~fake])[::-1]
    edge = reals[max(1, int(rate * (len(reals) + 1) + 1e-9)) - 1]
    return float(max((edge + scores[scores > edge].min(initial=1)) / 2, np.nextafter(edge, 2)))
