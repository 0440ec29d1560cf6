"""Weigh streams, turn raw scores into probabilities and choose the threshold, all on validation videos."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.optimize import minimize

from reelgate.components.inference.fusion import Calibration, Scoring, combination, log_odds, probability
from reelgate.components.training.face_table import FaceTable
from reelgate.components.training.thresholds import best_threshold

LEAST_SLOPE = 0.05  # per standard deviation: a model that validates badly gets scores near a half, not reversed
PULL = 20  # on an ensemble's weights towards equal ones, which about this many videos outweigh
USUAL_WEIGHT = 2  # videos


def calibrate(weights: Mapping[str, float | None], table: FaceTable) -> Scoring:
    scoring, calibrations = weigh(weights, table), {}
    for size in range(1, len(table.means) + 1):
        for names in combinations(table.means, size):
            part = table.seen_by(names)
            calibrations[combination(names)] = fit(*part.labelled(scoring.raw(part.means)))
    scoring = replace(scoring, calibrations=calibrations)
    return replace(scoring, threshold=best_threshold(*table.labelled(table.scores(scoring))))


def with_spreads(scoring: Scoring, stream: str, reals: Sequence[np.ndarray]) -> Scoring:
    """From each real video's outputs in the stream that scans. With few videos the usual values still count."""
    series = [scoring.odds(stream, outputs) for outputs in reals if len(outputs) > 1]  # stills scatter otherwise

    def pooled(variances: Sequence[float], usual: float) -> float:
        return float(np.sqrt((sum(variances) + USUAL_WEIGHT * usual**2) / (len(variances) + USUAL_WEIGHT)))

    means = np.array([odds.mean() for odds in series])
    between = [float(means.var(ddof=1))] * (len(means) - 1) if len(means) > 1 else []
    within = pooled([float(odds.var(ddof=1)) for odds in series], scoring.frame_spread)
    return replace(scoring, frame_spread=within, video_spread=pooled(between, scoring.video_spread))


def weigh(weights: Mapping[str, float | None], table: FaceTable) -> Scoring:
    """The given weights, or else those of a logistic regression. Streams of unlike kinds are calibrated first."""
    given = {name: weight for name, weight in weights.items() if weight is not None and name in table.means}
    if given and len({values.shape for values in table.means.values()}) == 1:
        return Scoring(given)
    members = {name: fit(*table.labelled(probability(values))) for name, values in table.means.items()}
    if given:
        return Scoring(given, members)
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
