"""Figures per video, with 95% intervals from resampling groups. Fake is the positive class."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from scipy.stats import binomtest

from reelgate.components.evaluation import ranking
from reelgate.components.evaluation.ranking import Statistic, resampled, spread
from reelgate.components.evaluation.scores import NOVELTIES, Score

# Each rate as weights on the cells (true positive, false positive, false negative, true negative).
RATES = {
    "accuracy": ([1, 0, 0, 1], [1, 1, 1, 1]),
    "precision": ([1, 0, 0, 0], [1, 1, 0, 0]),
    "recall": ([1, 0, 0, 0], [1, 0, 1, 0]),
    "specificity": ([0, 0, 0, 1], [0, 1, 0, 1]),
    "false_positive_rate": ([0, 1, 0, 0], [0, 1, 0, 1]),
    "f1": ([2, 0, 0, 0], [2, 1, 1, 0]),
}
# The real videos that each false-positive rate takes: enough for three false positives.
REALS_NEEDED = {0.01: 300, 0.05: 60}
BINS, LEAST_IN_BIN = 10, 10


@dataclass(frozen=True)
class Columns:
    """Rows of a score table."""

    id: np.ndarray
    fake: np.ndarray
    called: np.ndarray
    score: np.ndarray
    group: np.ndarray
    method: np.ndarray
    novelty: np.ndarray
    fold: np.ndarray

    @classmethod
    def of(cls, table: Sequence[Score], folds: Sequence[int] | None = None) -> Self:
        """Those that have a score."""
        return cls.counted(table, folds).scored

    @classmethod
    def counted(cls, table: Sequence[Score], folds: Sequence[int] | None = None) -> Self:
        """Those that rates are made of."""
        same = ("id", "score", "group", "method", "novelty")
        columns = cls(
            fake=np.array([row.fake for row in table], bool),
            called=np.array([row.verdict == "fake" for row in table], bool),
            fold=np.array(folds or [0] * len(table), int),
            **{name: np.array([getattr(row, name) for row in table]) for name in same},
        )
        return columns[np.array([row.counts for row in table], bool)]

    @property
    def scored(self) -> Self:
        return self[np.isfinite(self.score)]

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    @property
    def sizes(self) -> tuple[int, int]:
        """The fake and the real videos. One that was scored several times counts once."""
        return len(set(self.id[self.fake])), len(set(self.id[~self.fake]))

    def measure(self, name: str, statistic: Statistic) -> dict[str, Any]:
        if not all(self.sizes) or np.isnan(value := float(statistic(np.ones(len(self.id))))):
            return {name: None, f"{name}_interval": None}
        floor = ranking.independent_interval(value, *self.sizes) if name == "auc" else ()
        return {name: value, f"{name}_interval": spread(resampled(statistic, self.group, name == "auc"), *floor)}

    def auc(self) -> dict[str, Any]:
        return self.measure("auc", ranking.auc_of(self.fake, self.score, self.fold))

    def rate(self, name: str) -> dict[str, Any]:
        found = self.rates().get(name, {})
        return {name: found.get("value"), f"{name}_interval": found.get("interval")}

    def rates(self) -> dict[str, Any]:
        return _rates(self.cells, self.group, len(self.id) / sum(self.sizes)) if len(self.id) else {}

    @property
    def cells(self) -> np.ndarray:
        fake, called = self.fake, self.called
        return np.column_stack([fake & called, ~fake & called, fake & ~called, ~fake & ~called])

    def against_reals(self, chosen: np.ndarray) -> dict[str, Any]:
        """The figures of some of the fakes."""
        part = self[~self.fake | chosen]
        return {"fake": part.sizes[0], **part.scored.auc(), "recall": float(part.called[part.fake].mean())}


def auc(fake: np.ndarray, scores: np.ndarray) -> float | None:
    return float(ranking.auc_of(fake, scores)(np.ones(len(fake)))) if 0 < np.sum(fake) < len(fake) else None


def balanced_loss(fake: np.ndarray, scores: np.ndarray, counts: Any = 1) -> float:
    """Cross-entropy, with the two classes counting the same."""
    return float(-np.log(np.where(fake, scores, 1 - scores).clip(1e-12)) @ _balanced(fake, counts))


def calibration_error(fake: np.ndarray, scores: np.ndarray) -> float:
    """The mean gap between score and share of fakes, in bins of equal size, with the classes counting the same."""
    number = min(BINS, max(1, len(fake) // LEAST_IN_BIN))
    bins = np.searchsorted(np.quantile(scores, np.arange(1, number) / number), scores)
    return float(np.abs(np.bincount(bins, _balanced(fake) * (scores - fake))).sum())


def recall_of(fake: np.ndarray, scores: np.ndarray, false_positives: float) -> Statistic:
    """The share of fakes above the lowest threshold that at most this share of real videos is above."""
    rank = np.unique(-scores, return_inverse=True)[1]

    def statistic(counts: np.ndarray) -> float:
        hits, alarms = (np.bincount(rank, counts * kind).cumsum() for kind in (fake, ~fake))
        allowed = alarms <= false_positives * alarms[-1] + 1e-9
        return float(hits[allowed].max(initial=0) / hits[-1]) if hits[-1] and alarms[-1] else np.nan

    return statistic


def summarise(table: Sequence[Score], folds: Sequence[int] | None = None) -> dict[str, Any]:
    """Every figure of a score table, as JSON. An abstention on a fake is a miss, and is in no ranking.

    `folds` numbers the model that scored each row, where there are several.
    """
    counted = Columns.counted(table, folds)
    c = counted.scored
    fakes, reals = c.sizes
    missing = len({row.id for row in table if row.missing})
    probabilities = ((c.score >= 0) & (c.score <= 1)).all()  # a vendor's scores may have any scale
    return {
        **c.auc(),
        "videos": fakes + reals,
        "real": reals,
        "fake": fakes,
        "groups": len(set(c.group)),
        "abstained": len({row.id for row in table}) - fakes - reals - missing,
        "missing": missing,
        **c.measure("equal_error_rate", ranking.equal_error_of(c.fake, c.score)),
        **c.measure("loss", lambda counts: balanced_loss(c.fake, c.score, counts) if probabilities else np.nan),
        "calibration_error": calibration_error(c.fake, c.score)
        if probabilities and min(fakes, reals) >= LEAST_IN_BIN
        else None,
        "recall_at": {
            f"{rate:.0%}": {"reals_needed": needed}
            | c.measure("recall", recall_of(c.fake, c.score, rate) if reals >= needed else lambda _: np.nan)
            for rate, needed in REALS_NEEDED.items()
        },
        "confusion": dict(zip(["tp", "fp", "fn", "tn"], counted.cells.sum(axis=0).tolist(), strict=True)),
        "rates": counted.rates(),
        "methods": {
            str(method): counted.against_reals(own) | {"novelty": _one_of(counted.novelty[own])}
            for method in sorted(set(counted.method[counted.fake]) - {""})
            for own in [counted.method == method]
        },
        "novelty": {
            kind: counted.against_reals(counted.novelty == kind) for kind in NOVELTIES if kind in set(counted.novelty)
        },
    }


def _one_of(values: np.ndarray) -> str:
    return " and ".join(sorted(set(values.tolist()) - {""}))


def _balanced(fake: np.ndarray, counts: Any = 1) -> np.ndarray:
    """Weights that add up to a half in each class."""
    return sum(counts * kind / (2 * (np.sum(counts * kind) or np.nan)) for kind in (fake, ~fake))  # type: ignore[return-value]


def _rates(cells: np.ndarray, groups: np.ndarray, repeats: float) -> dict[str, Any]:
    weights = cells.astype(float)
    samples = np.concatenate([counts @ weights for counts in ranking.resamples(groups)])
    rates = {}
    for name, (above, below) in RATES.items():
        if not (trials := int(cells.sum(axis=0) @ below)):
            continue
        hits = int(cells.sum(axis=0) @ above)
        usable = samples[samples @ below > 0]
        if name == "f1":  # not a proportion, but it rises with one: tp / (tp + fp + fn)
            wilson = [2 * edge / (1 + edge) for edge in _wilson(hits // 2, trials - hits // 2, repeats)]
        else:
            wilson = _wilson(hits, trials, repeats)
        rates[name] = {"value": hits / trials, "interval": spread(usable @ above / (usable @ below), *wilson)}
    return rates


def _wilson(hits: int, trials: int, repeats: float) -> list[float]:
    return list(binomtest(round(hits / repeats), max(1, round(trials / repeats))).proportion_ci(method="wilson"))
