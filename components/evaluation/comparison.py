"""The difference between two models on the same videos."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from reelgate.components.evaluation.metrics import Columns
from reelgate.components.evaluation.ranking import auc_of, resampled, spread


@dataclass(frozen=True)
class Gain:
    value: float
    resamples: np.ndarray
    by_fold: np.ndarray

    def interval(self, error: float = 0.05) -> list[float]:
        """Resampling sees only the luck of the test videos. That of training shows in how much the folds differ."""
        folds = len(self.by_fold)
        reach = stats.t.isf(error / 2, folds - 1) * stats.sem(self.by_fold) if folds > 1 else 0
        return spread(self.resamples, self.value - reach, self.value + reach, error=error)


def auc_gain(ours: Columns, theirs: Columns) -> Gain | None:
    """Each resample of the groups is put to both models. None if the videos that both scored lack a class."""
    ours, theirs = ours[np.isin(ours.id, theirs.id)], theirs[np.isin(theirs.id, ours.id)]
    if not all(ours.sizes):
        return None
    first, second = (auc_of(side.fake, side.score, side.fold) for side in (ours, theirs))

    def difference(counts: np.ndarray) -> float:
        return first(counts[: len(ours.id)]) - second(counts[len(ours.id) :])

    groups, folds = np.concatenate([ours.group, theirs.group]), np.concatenate([ours.fold, theirs.fold])
    by_fold = np.array([difference(folds == fold) for fold in np.unique(folds)])
    if np.isnan(value := difference(np.ones(len(groups)))):
        return None
    return Gain(value, resampled(difference, groups), by_fold[~np.isnan(by_fold)])


def rate_gain(ours: Columns, theirs: Columns) -> Gain | None:
    """In right verdicts, each at its own model's threshold: recall on fakes, specificity on real videos."""
    right = dict(zip(theirs.id, theirs.called == theirs.fake, strict=True))
    ours = ours[np.isin(ours.id, theirs.id)]
    if not len(ours.id):
        return None
    changes = (ours.called == ours.fake).astype(float) - [right[content_id] for content_id in ours.id]
    resamples = resampled(lambda counts: counts @ changes / counts.sum(), ours.group)
    return Gain(float(changes.mean()), resamples, np.zeros(0))
