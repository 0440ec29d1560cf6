"""The difference between two models on the same videos."""

from dataclasses import dataclass

import numpy as np

from reelgate.components.evaluation.metrics import Columns
from reelgate.components.evaluation.ranking import auc_of, resampled, spread


@dataclass(frozen=True)
class Gain:
    value: float
    resamples: np.ndarray

    def interval(self, error: float = 0.05) -> list[float]:
        return spread(self.resamples, error=error)


def auc_gain(ours: Columns, theirs: Columns) -> Gain | None:
    """Each resample of the groups is put to both models. None if the videos that both scored lack a class."""
    ours, theirs = ours[np.isin(ours.id, theirs.id)], theirs[np.isin(theirs.id, ours.id)]
    if not all(ours.sizes):
        return None
    first, second, split = (
        auc_of(ours.fake, ours.score, ours.fold),
        auc_of(theirs.fake, theirs.score, theirs.fold),
        len(ours.id),
    )

    def difference(counts: np.ndarray) -> float:
        return first(counts[:split]) - second(counts[split:])

    groups = np.concatenate([ours.group, theirs.group])
    value = difference(np.ones(len(groups)))
    return None if np.isnan(value) else Gain(value, resampled(difference, groups))
