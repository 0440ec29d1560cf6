"""Intervals for shares of videos that come in groups. A few perfect results still leave doubt."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

LEAST_CORRELATION = 0.1  # that is assumed within a group, since results that all agree cannot show any


class Estimate(NamedTuple):
    value: float
    interval: list[float]
    videos: int


def share(hits: np.ndarray, groups: np.ndarray, error: float) -> Estimate:
    """Wilson's interval, on as many independent videos as the groups are worth."""
    value, z = float(hits.mean()), ndtri(1 - error / 2)
    size = _effective_size(hits, groups)
    centre = (value + z**2 / (2 * size)) / (1 + z**2 / size)
    reach = z * math.sqrt(value * (1 - value) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
    return Estimate(value, [max(0.0, float(centre - reach)), min(1.0, float(centre + reach))], len(hits))


def difference(ours: np.ndarray, theirs: np.ndarray, groups: np.ndarray, error: float) -> Estimate:
    """Between two shares of the same videos, after Bonett and Price: one more video is put on each side."""
    changes = ours.astype(float) - theirs
    size = _effective_size(changes, groups)
    up, down = ((np.mean(changes == sign) * size + 1) / (size + 2) for sign in (1, -1))
    reach = ndtri(1 - error / 2) * math.sqrt((up + down - (up - down) ** 2) / (size + 2))
    value = float(changes.mean())
    low, high = np.clip([up - down - reach, up - down + reach], -1, 1).tolist()
    return Estimate(value, [min(value, low), max(value, high)], len(changes))


def unseen_share(videos: float, error: float) -> float:
    """How common a thing may be that none of these videos showed."""
    z = ndtri(1 - error / 2)
    return float(z**2 / (videos + z**2))


def videos_to_rule_out(limit: float, error: float) -> int:
    """The fewest on which a share of nothing is surely under the limit."""
    return math.ceil(ndtri(1 - error / 2) ** 2 * (1 - limit) / limit) if limit else 0


def worth(groups: Sequence[str] | np.ndarray) -> float:
    """How many independent videos those of these groups are worth at most."""
    return len(groups) / (1 + LEAST_CORRELATION * (len(groups) / len(set(groups)) - 1)) if len(groups) else 0


def _effective_size(values: np.ndarray, groups: np.ndarray) -> float:
    """Less, where their mean varies more than that of so many independent videos would."""
    deviations = values - values.mean()
    by_group = np.square(np.bincount(np.unique(groups, return_inverse=True)[1], deviations)).sum()
    return float(min(worth(groups), len(values) * np.square(deviations).sum() / by_group if by_group else math.inf))
