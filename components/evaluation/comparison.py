"""One model's verdicts, and the difference between two models on the same videos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from reelgate.components.evaluation.metrics import Columns
from reelgate.components.evaluation.proportions import Estimate, difference, share, unseen_share, worth
from reelgate.components.evaluation.ranking import auc_of, resampled, spread
from reelgate.components.evaluation.scores import Score


@dataclass(frozen=True)
class Gain:
    value: float
    resamples: np.ndarray
    by_fold: np.ndarray
    rarer: float  # what the videos of the rarer class are worth

    def interval(self, error: float = 0.05) -> list[float]:
        """Resampling sees only the luck of the test videos. That of training shows in how much the folds differ.

        Nor does it see videos of a kind that the test lacks, on which one of the models would have to guess.
        """
        folds = len(self.by_fold)
        reach = stats.t.isf(error / 2, folds - 1) * stats.sem(self.by_fold) if folds > 1 else 0
        reach = max(reach, unseen_share(self.rarer, error) / 2)
        return spread(self.resamples, self.value - reach, self.value + reach, error=error)


def auc_gain(ours: Columns, theirs: Columns) -> Gain | None:
    """Each resample of the groups is put to both models. None if the videos that both scored lack a class."""
    ours, theirs = ours[np.isin(ours.id, theirs.id)], theirs[np.isin(theirs.id, ours.id)]
    if not all(ours.sizes):
        return None
    first, second = (auc_of(own.fake, own.score, own.fold) for own in (ours, theirs))

    def gain(counts: np.ndarray) -> np.ndarray:
        return first(counts[..., : len(ours.id)]) - second(counts[..., len(ours.id) :])

    groups, folds = np.concatenate([ours.group, theirs.group]), np.concatenate([ours.fold, theirs.fold])
    by_fold = gain(folds == np.unique(folds)[:, None])
    if np.isnan(value := float(gain(np.ones(len(groups))))):
        return None
    rarer = min(worth(ours.group[kind]) for kind in (ours.fake, ~ours.fake))
    return Gain(value, resampled(gain, groups, in_blocks=True), by_fold[~np.isnan(by_fold)], rarer)


def flagged(table: Sequence[Score], fake: bool, error: float) -> Estimate | None:
    """Recall, or the false-positive rate. None without such videos."""
    rows = [row for row in table if row.fake == fake and row.counts]
    return share(_flags(rows), np.array([row.group for row in rows]), error) if rows else None


def flagged_more(ours: Sequence[Score], theirs: Sequence[Score], fake: bool, error: float) -> Estimate | None:
    """The gain in that, with each model at its own threshold."""
    other = {row.id: row for row in theirs if row.counts}
    if not (rows := [row for row in ours if row.fake == fake and row.counts and row.id in other]):
        return None
    groups = np.array([row.group for row in rows])
    return difference(_flags(rows), _flags([other[row.id] for row in rows]), groups, error)


def _flags(rows: Sequence[Score]) -> np.ndarray:
    return np.array([row.verdict == "fake" for row in rows])
