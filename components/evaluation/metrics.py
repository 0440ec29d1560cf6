"""Figures per video, with 95% intervals from resampling groups. Fake is the positive class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score, roc_curve

from reelgate.components.evaluation.scores import Score

RESAMPLES = 2000
Z = 1.959964
# Each rate as weights on the cells (true positive, false positive, false negative, true negative).
RATES = {
    "accuracy": ([1, 0, 0, 1], [1, 1, 1, 1]),
    "precision": ([1, 0, 0, 0], [1, 1, 0, 0]),
    "recall": ([1, 0, 0, 0], [1, 0, 1, 0]),
    "specificity": ([0, 0, 0, 1], [0, 1, 0, 1]),
    "f1": ([2, 0, 0, 0], [2, 1, 1, 0]),
}


def auc(fake: np.ndarray, scores: np.ndarray) -> float | None:
    return float(roc_auc_score(fake, scores)) if 0 < np.sum(fake) < len(fake) else None


def balanced_loss(fake: np.ndarray, scores: np.ndarray) -> float:
    """Cross-entropy, with the two classes counting the same."""
    losses = -np.log(np.where(fake, scores, 1 - scores).clip(1e-12))
    return float((losses[fake].mean() + losses[~fake].mean()) / 2)


def auc_error(value: float, fakes: int, reals: int) -> float:
    """The standard error of an AUC on independent videos (Hanley and McNeil, in Newcombe's symmetric form)."""
    others = (fakes + reals) / 2 - 1
    spread = 1 + others * ((1 - value) / (2 - value) + value / (1 + value))
    return float(np.sqrt(value * (1 - value) * spread / (fakes * reals)))


def auc_interval(fake: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> list[float]:
    """Never narrower than independent videos would give: resampling a perfect result shows no doubt at all."""
    value = float(roc_auc_score(fake, scores))
    group_of = np.unique(groups, return_inverse=True)[1]
    rank = np.unique(scores, return_inverse=True)[1]
    values = []
    for counts in _resampled(group_of.max() + 1):
        fakes, reals = (np.bincount(rank, counts[group_of] * kind) for kind in (fake, ~fake))
        if fakes.any() and reals.any():
            values.append(fakes @ (reals.cumsum() - reals / 2) / (fakes.sum() * reals.sum()))

    def beyond(guess: float) -> float:
        return abs(guess - value) - Z * auc_error(guess, fake.sum(), (~fake).sum())

    low = brentq(beyond, 0, value - 1e-9) if value > 1e-6 else 0
    high = brentq(beyond, value + 1e-9, 1) if value < 1 - 1e-6 else 1
    return _widest(values, low, high)


def summarise(table: Sequence[Score]) -> dict[str, Any]:
    """Every figure of a score table, as JSON. Videos on which the model abstained are counted apart."""
    rows = [row for row in table if not row.abstained]
    fake = np.array([row.label == "fake" for row in rows], bool)
    called = np.array([row.verdict == "fake" for row in rows], bool)
    scores, groups = np.array([row.score for row in rows]), np.array([row.group for row in rows])
    methods = np.array([row.method for row in rows])
    cells = np.column_stack([fake & called, ~fake & called, fake & ~called, ~fake & ~called])

    def ranking(chosen: np.ndarray) -> dict[str, Any]:
        value = auc(fake[chosen], scores[chosen])
        interval = None if value is None else auc_interval(fake[chosen], scores[chosen], groups[chosen])
        return {"auc": value, "auc_interval": interval}

    overall = ranking(np.ones(len(rows), bool))
    return {
        **overall,
        "videos": len(rows),
        "real": int((~fake).sum()),
        "fake": int(fake.sum()),
        "groups": len(set(groups)),
        "abstained": len(table) - len(rows),
        "equal_error_rate": None if overall["auc"] is None else equal_error_rate(fake, scores),
        "confusion": dict(zip(["tp", "fp", "fn", "tn"], cells.sum(axis=0).tolist(), strict=True)),
        "rates": _rates(cells, groups) if rows else {},
        "methods": {
            str(method): {
                "fake": int((fake & (methods == method)).sum()),
                **ranking(~fake | (methods == method)),
            }
            for method in sorted(set(methods[fake]) - {""})
        },
    }


def equal_error_rate(fake: np.ndarray, scores: np.ndarray) -> float:
    false_alarms, hits, _ = roc_curve(fake, scores)
    return float(np.interp(0, false_alarms + hits - 1, false_alarms))


def _rates(cells: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
    group_of = np.unique(groups, return_inverse=True)[1]
    by_group = np.column_stack([np.bincount(group_of, column) for column in cells.T])
    samples = np.array([counts @ by_group for counts in _resampled(len(by_group))])
    rates = {}
    for name, (above, below) in RATES.items():
        if not (trials := int(cells.sum(axis=0) @ below)):
            continue
        hits = int(cells.sum(axis=0) @ above)
        usable = samples[samples @ below > 0]
        if name == "f1":  # not a proportion, but it rises with one: tp / (tp + fp + fn)
            wilson = [2 * edge / (1 + edge) for edge in _wilson(hits // 2, trials - hits // 2)]
        else:
            wilson = _wilson(hits, trials)
        rates[name] = {
            "value": hits / trials,
            "interval": _widest(usable @ above / (usable @ below), *wilson),
        }
    return rates


def _wilson(hits: int, trials: int) -> list[float]:
    return list(binomtest(hits, trials).proportion_ci(method="wilson"))


def _resampled(groups: int) -> Any:
    """How often each group is drawn, in each resample."""
    random = np.random.default_rng(0)
    return (np.bincount(random.integers(groups, size=groups), minlength=groups) for _ in range(RESAMPLES))


def _widest(resampled: Any, low: float, high: float) -> list[float]:
    lower, upper = np.percentile(resampled, [2.5, 97.5])
    return [float(min(lower, low)), float(max(upper, high))]
