"""How well scores rank fakes above real videos, and how sure that is."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.optimize import brentq

RESAMPLES = 2000
Z = 1.959964

Statistic = Callable[[np.ndarray], float]  # of how often each video counts; NaN where it is not defined


def auc_of(fake: np.ndarray, scores: np.ndarray, folds: np.ndarray | None = None) -> Statistic:
    """Only videos of one fold are compared, since each fold's scores come from a model of its own."""
    fold = np.unique(np.zeros(len(fake)) if folds is None else folds, return_inverse=True)[1]
    places, rank = np.unique(np.column_stack([fold, scores]), axis=0, return_inverse=True)
    fold_of = places[:, 0].astype(int)

    def statistic(counts: np.ndarray) -> float:
        fakes, reals = (np.bincount(rank.ravel(), counts * kind) for kind in (fake, ~fake))
        in_fold = np.bincount(fold_of, reals)
        below = reals.cumsum() - reals / 2 - (in_fold.cumsum() - in_fold)[fold_of]
        return float(fakes @ below / pairs) if (pairs := fakes @ in_fold[fold_of]) else np.nan

    return statistic


def equal_error_of(fake: np.ndarray, scores: np.ndarray) -> Statistic:
    rank = np.unique(-scores, return_inverse=True)[1]

    def statistic(counts: np.ndarray) -> float:
        hits, alarms = (np.append(0, np.bincount(rank, counts * kind).cumsum()) for kind in (fake, ~fake))
        if not (hits[-1] and alarms[-1]):
            return np.nan
        return float(np.interp(1, alarms / alarms[-1] + hits / hits[-1], alarms / alarms[-1]))

    return statistic


def resamples(groups: np.ndarray) -> Iterator[np.ndarray]:
    """How often each video counts when whole groups are drawn again. The same groups give the same draws."""
    names, group_of = np.unique(groups, return_inverse=True)
    random, size = np.random.default_rng(0), len(names)
    return (np.bincount(random.integers(size, size=size), minlength=size)[group_of] for _ in range(RESAMPLES))


def resampled(statistic: Statistic, groups: np.ndarray) -> np.ndarray:
    values = np.array([statistic(counts) for counts in resamples(groups)])
    return values[~np.isnan(values)]


def spread(values: Any, *at_least: float, error: float = 0.05) -> list[float]:
    """The middle 95% of resampled values, widened to hold some others."""
    edges = [*np.quantile(values, [error / 2, 1 - error / 2]), *at_least]
    return [float(min(edges)), float(max(edges))]


def auc_error(value: float, fakes: int, reals: int) -> float:
    """The standard error of an AUC on independent videos (Hanley and McNeil, in Newcombe's symmetric form)."""
    others = (fakes + reals) / 2 - 1
    variance = 1 + others * ((1 - value) / (2 - value) + value / (1 + value))
    return float(np.sqrt(value * (1 - value) * variance / (fakes * reals)))


def independent_interval(value: float, fakes: int, reals: int) -> tuple[float, float]:
    """No interval is narrower than this: resampling a perfect result shows no doubt at all."""

    def beyond(guess: float) -> float:
        return abs(guess - value) - Z * auc_error(guess, fakes, reals)

    return (
        brentq(beyond, 0, value - 1e-9) if value > 1e-6 else 0,
        brentq(beyond, value + 1e-9, 1) if value < 1 - 1e-6 else 1,
    )
