"""Which stretches of a face's scores over time are forged. Scores are log odds here.

A long video gives chance many more tries than a short one, so each bar rises with the number of tries.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import label, uniform_filter1d
from scipy.special import ndtri

STEP = 0.25  # seconds: the grid that scores are laid on
WINDOWS = (2, 4, 8, 16)  # seconds. The shortest is what counts as sustained
GAP = 2.0  # seconds without the face that end a shot, and that part two stretches
FALSE_ALARMS = 0.02  # for each length of window, the most chance that one stands out in a real video of any length
USUAL_RATE = 0.1  # of false positives on a short clip, which the allowance for many faces keeps
PERSISTENT = 0.3  # the share of a score's variance that lasts for seconds, as a pose does, and so does not average out
OWN_SPREAD_FROM = 20  # scores


class Stretch(NamedTuple):
    start: float
    end: float
    odds: float


def allowance(faces: int, spread: float) -> float:
    """How much higher the highest of this many real faces scores than one does, at the usual false-positive rate."""
    return spread * float(ndtri(USUAL_RATE) - ndtri(1 - (1 - USUAL_RATE) ** (1 / max(faces, 1))))


def shots(times: np.ndarray) -> list[slice]:
    edges = [0, *np.flatnonzero(np.diff(times) > GAP) + 1, len(times)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def usual_level(times: np.ndarray, odds: np.ndarray, spread: float) -> tuple[float, float]:
    """The face's usual score, even if most of it is forged, and its spread, which is at least the model's."""
    steady = _each_second(times, odds)
    if len(steady) >= OWN_SPREAD_FROM:
        spread = max(spread, 1.4826 * float(np.median(np.abs(np.diff(steady)))) / np.sqrt(2 * (1 - PERSISTENT)))
    return min(float(np.median(steady)), float(np.quantile(steady, 0.25) - spread * ndtri(0.25))), spread


def standing_out(times: np.ndarray, odds: np.ndarray, threshold: float, spread: float, seconds: float) -> list[Stretch]:
    """Those that would be called fake as clips of their own, and are further above the face's usual than chance gets.

    `seconds` is the time that all faces of the video are seen for.
    """
    (usual, own_spread), found = usual_level(times, odds, spread), []
    steady, bars = _each_second(times, odds), {}
    for window in (window for window in WINDOWS if window < len(steady)):
        if len(steady) >= OWN_SPREAD_FROM * window:
            error = max(_scatter(steady, window), spread / np.sqrt(window))
        else:
            error = own_spread * np.sqrt(PERSISTENT + (1 - PERSISTENT) * (1 / window + 1 / (len(steady) - window)))
        bars[window] = max(threshold, usual - error * ndtri(FALSE_ALARMS / max(seconds, window)))
    for shot in shots(times):
        grid = np.arange(times[shot][0], times[shot][-1] + STEP, STEP)
        curve, flagged = np.interp(grid, times[shot], odds[shot]), np.zeros(len(grid), bool)
        for window in (window for window in bars if window <= grid[-1] - grid[0]):
            size = round(window / STEP)
            flagged |= np.convolve(_means(curve, size) >= bars[window], np.ones(size)) > 0
        found += _placed(grid, curve, flagged, usual, threshold)
    return found


def _each_second(times: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """So that a closer look does not count for more."""
    return odds[np.unique(times.round(), return_index=True)[1]]


def _means(values: np.ndarray, size: int) -> np.ndarray:
    return np.convolve(values, np.full(size, 1 / size), "valid")


def _scatter(steady: np.ndarray, window: int) -> float:
    """Of a long video's own means over windows, in two ways that a forged part does not sway: steps, and low values."""
    means = _means(steady, window)
    steps = 1.4826 * np.median(np.abs(means[window:] - means[:-window])) / np.sqrt(2)
    return float(max(steps, np.diff(np.quantile(means, [0.05, 0.25]))[0] / (ndtri(0.25) - ndtri(0.05))))


def _placed(grid: np.ndarray, curve: np.ndarray, flagged: np.ndarray, usual: float, threshold: float) -> list[Stretch]:
    """A window is wider than what set it off. The edges are where the score is halfway up."""
    (regions, count), smooth, found = label(flagged), uniform_filter1d(curve, round(1 / STEP) + 1), []
    for rows in (np.flatnonzero(regions == number + 1) for number in range(count)):
        high = rows[smooth[rows] >= (usual + np.quantile(smooth[rows], 0.9)) / 2]
        for run in (high[shot] for shot in shots(grid[high])):
            if (mean := float(curve[run[0] : run[-1] + 1].mean())) >= threshold and grid[run[-1]] - grid[run[0]] >= 1:
                found.append(Stretch(float(grid[run[0]]), float(grid[run[-1]]), mean))
    return found
