"""Turn raw scores into probabilities, and choose the threshold, on validation videos."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.optimize import minimize

from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.evaluation.scores import run_model
from reelgate.components.inference.bundle import Bundle, Calibration, combination, log_odds
from reelgate.components.inference.predictor import Predictor

LEAST_SLOPE = 0.05  # per standard deviation: a model that validates badly gets scores near a half, not reversed


def calibrate(bundle: Bundle, videos: Sequence[Video], clips: ClipCache) -> Bundle:
    predictor = Predictor(bundle)
    found = zip(videos, run_model(predictor, videos, clips, predictor.means), strict=True)
    seen = [(video.fake, list(faces.values())) for video, faces in found if faces]
    calibrations = {}
    for size in range(1, len(bundle.streams) + 1):
        for names in combinations(bundle.streams, size):
            rows = [
                (fake, max(raws))
                for fake, faces in seen
                if (raws := [predictor.raw_score({n: f[n] for n in names}) for f in faces if f.keys() >= set(names)])
            ]
            calibrations[combination(names)] = fit(np.array([f for f, _ in rows], bool), np.array([r for _, r in rows]))
    scores = [max(calibrations[combination(f)](predictor.raw_score(f)) for f in faces) for _, faces in seen]
    threshold = best_threshold(np.array([fake for fake, _ in seen]), np.array(scores))
    return replace(bundle, calibrations=calibrations, threshold=threshold)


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
