"""Where real ends and fake begins."""

from collections.abc import Sequence

import numpy as np
from scipy import stats
from scipy.special import expit

from reelgate.components.inference.fusion import log_odds

LEAST_SOURCE = 8  # real videos. Fewer tell too little of their source, and count only among all
TAIL = 3  # real videos above a threshold, from which on their ranks are steady enough to set it


def best_threshold(fake: np.ndarray, scores: np.ndarray) -> float:
    """The one with the highest balanced accuracy, halfway between two scores; of equals, the nearest to 0.5."""
    distinct = np.unique(scores)
    candidates = np.array([0.5, *(distinct[1:] + distinct[:-1]) / 2])
    missed, passed = (np.searchsorted(np.sort(scores[kind]), candidates) / kind.sum() for kind in (fake, ~fake))
    return float(candidates[np.lexsort((np.abs(candidates - 0.5), (missed - passed).round(9)))[0]])


def threshold_for(reals: np.ndarray, rate: float) -> float:
    """The score that a new real video like these passes with a chance of `rate`.

    Of n videos, a new one passes the k-th highest with a chance of k / (n + 1). With few, that would rest on one or
    two, so it is the prediction bound of a normal distribution of their log odds.
    """
    size = len(reals)
    if (rank := int(rate * (size + 1) + 1e-9)) >= TAIL or size < TAIL:
        edge = np.sort(reals)[::-1][max(rank, 1) - 1]
    else:
        odds = log_odds(reals)
        edge = expit(odds.mean() + stats.t.isf(rate, size - 1) * odds.std(ddof=1) * np.sqrt(1 + 1 / size))
    return float(edge + 1e-9)


def threshold_across(reals: np.ndarray, sources: Sequence[str], rate: float) -> float:
    """Each source of footage shifts the scores, so the rate has to hold in the one that looks most fake."""
    parts = (reals[np.array(sources) == source] for source in set(sources))
    return max(threshold_for(part, rate) for part in [reals, *(part for part in parts if len(part) >= LEAST_SOURCE)])
