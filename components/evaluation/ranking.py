"""How well scores rank fakes above real videos, and how sure that is."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np
from scipy.optimize import brentq

RESAMPLES = 2000
BLOCK = 2**18  # counts at once, which stay in the processor's cache
Z = 1.959964
SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")

Statistic = Callable[[np.ndarray], Any]  # of how often each video counts; NaN where it is not defined


def auc_of(fake: np.ndarray, scores: np.ndarray, folds: np.ndarray | None = None) -> Statistic:
    """Only videos of one fold are compared, since each fold's scores come from a model of its own.

    The statistic also takes many rows of counts at once.
    """
    folds = np.zeros(len(fake)) if folds is None else folds
    rank = np.unique(np.column_stack([folds, scores]), axis=0, return_inverse=True)[1].ravel()
    reals, fakes = np.flatnonzero(~fake)[np.argsort(rank[~fake])], np.flatnonzero(fake)
    # Among the real videos in that order: where each fake's fold begins and ends, and the scores equal to its own.
    start, end = (np.searchsorted(folds[reals], folds[fakes], side) for side in SIDES)
    below, through = (np.searchsorted(rank[reals], rank[fakes], side) for side in SIDES)

    def statistic(counts: np.ndarray) -> Any:
        total = np.insert(counts[..., reals].cumsum(axis=-1), 0, 0, axis=-1)
        won = (counts[..., fakes] * ((total[..., below] + total[..., through]) / 2 - total[..., start])).sum(axis=-1)
        pairs = (counts[..., fakes] * (total[..., end] - total[..., start])).sum(axis=-1)
        return won / np.where(pairs, pairs, np.nan)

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
    """Blocks with a row for each time that whole groups are drawn again: how often each video then counts.

    The same groups give the same draws.
    """
    names, group_of = np.unique(groups, return_inverse=True)
    random, size, rows = np.random.default_rng(0), len(names), max(1, BLOCK // len(groups))
    for done in range(0, RESAMPLES, rows):
        drawn = random.integers(size, size=(min(rows, RESAMPLES - done), size))
        places = drawn + size * np.arange(len(drawn))[:, None]
        yield np.bincount(places.ravel(), minlength=drawn.size).reshape(drawn.shape)[:, group_of]


def resampled(statistic: Statistic, groups: np.ndarray, in_blocks: bool = False) -> np.ndarray:
    values = np.concatenate([statistic(b) if in_blocks else list(map(statistic, b)) for b in resamples(groups)])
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
