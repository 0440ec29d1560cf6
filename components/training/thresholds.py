"""Where real ends and fake begins."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit

from reelgate.components.inference.fusion import log_odds

LEAST_SOURCE = 8  # real videos of one dataset. Fewer count only among all videos, or all stills
TAIL = 3  # real videos above a threshold, from which on their ranks are steady enough to set it


class Real(NamedTuple):
    """A real video's score, and where it comes from."""

    score: float
    dataset: str
    still: bool
    altered: str = ""  # what was done to it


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


def threshold_across(reals: Sequence[Real], rate: float) -> float:
    """Each source of footage shifts the scores, so the rate has to hold in the one that looks most fake."""
    kinds, datasets = defaultdict(list), defaultdict(list)
    for real in reals:
        kinds[real.still, real.altered].append(real.score)
        datasets[real.still, real.altered, real.dataset].append(real.score)
    sources = [*kinds.values(), *(scores for scores in datasets.values() if len(scores) >= LEAST_SOURCE)]
    return max(threshold_for(np.array(scores), rate) for scores in sources)
