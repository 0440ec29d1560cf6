"""Which frames of a video an input looks at."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from reelgate.components.video.crop import grey
from reelgate.components.video.finder import Finder
from reelgate.components.video.inputs import Input
from reelgate.components.video.source import Source

MAX_WINDOWS = 32
MIN_WINDOWS = 6
WINDOW_SECONDS = 1.0
GAPLESS_SECONDS = 1.5 * MAX_WINDOWS * WINDOW_SECONDS
SSIM_SIDE = 256  # frames are compared at this size

Run = list[int]  # frames that belong together, as the steps of a sequence


def windows(source: Source) -> list[range]:
    """The stretches of about a second that samples come from. Each begins with a search for faces.

    They cover a short video whole. In a long one they are spread evenly, and start on keyframes where that
    is possible, so that little else has to be decoded.
    """
    times = source.times
    number = min(max(round(times[-1] / WINDOW_SECONDS), MIN_WINDOWS), MAX_WINDOWS)
    starts = np.unique(np.searchsorted(times, np.linspace(0, times[-1], number, endpoint=False))).tolist()
    slots = [range(start, stop) for start, stop in zip(starts, [*starts[1:], len(times)], strict=True)]
    if source.sparse or times[-1] < GAPLESS_SECONDS:
        return slots
    chosen = []
    for slot in slots:
        keys = source.keyframes[(source.keyframes >= slot.start) & (source.keyframes < slot.stop)]
        keys = keys[times[keys] + WINDOW_SECONDS <= times[slot[-1]]]
        start = int(keys[len(keys) // 2]) if len(keys) else slot.start
        stop = int(np.searchsorted(times, times[start] + WINDOW_SECONDS))
        chosen.append(range(start, min(stop, slot.stop)))
    return chosen


class Picker:
    """`first`, `equal-interval` and `most-changes` count from the first window that begins with a face."""

    def __init__(self, source: Source) -> None:
        self.source, self.times = source, source.times
        self.windows, self.gapless = windows(source), source.sparse or self.times[-1] < GAPLESS_SECONDS
        # The last frame is searched too, for a face that enters during the last window.
        self.search_frames = {window.start for window in self.windows} | {self.windows[-1][-1]}

    def runs(self, spec: Input) -> list[Run]:
        if self.source.sparse:
            if spec.kind == "flow":
                return []
            spec = spec.model_copy(update={"interval": 1})
        frames = len(self.times) - spec.reach
        if spec.pick == "spread":
            return self._spread(spec, frames)
        if spec.pick == "equal-interval":
            picked = self._each_second(spec.samples)
            if len(picked) < spec.samples:
                picked = _evenly(self._start, len(self.times) - 1, spec.samples)
        elif spec.pick == "most-changes":
            ends = self._least_alike(self._each_second(spec.samples)) or (self._start, len(self.times) - 1)
            picked = _evenly(*ends, spec.samples)
        elif spec.seconds:
            picked = _evenly(self._start, self._before(self.times[self._start] + spec.seconds), spec.samples)
        else:
            picked = [self._start + spec.interval * step for step in range(spec.samples)]
        return [[frame for frame in picked if frame < frames]]

    def _spread(self, spec: Input, frames: int) -> list[Run]:
        spans: list[range] = []
        for window in self.windows:  # the interval is counted on through windows that touch
            start = spans.pop().start if spans and spans[-1].stop == window.start else window.start
            spans.append(range(start, window.stop))
        burst = max(1, min(spec.burst, frames))
        usable = [frame for span in spans for frame in span[:: max(spec.interval, burst)] if frame + burst <= frames]
        picks = np.linspace(0, len(usable) - 1, min(spec.samples, len(usable))).astype(int)
        return [list(range(usable[pick], usable[pick] + burst)) for pick in picks]

    @cached_property
    def _start(self) -> int:
        return next((number for number, _, found in self._searched([w.start for w in self.windows]) if found), 0)

    def _searched(self, numbers: Run) -> Iterator[tuple[int, np.ndarray, bool]]:
        """These frames, and whether each has a face."""
        finder = Finder(set(numbers), self.source.cropped)
        return ((number, frame, bool(finder.find(number, frame))) for number, frame in self.source.frames(numbers))

    def _before(self, time: float) -> int:
        return int(np.searchsorted(self.times, time - 1e-6)) - 1

    def _each_second(self, count: int) -> Run:
        moments = self.times[self._start] + np.arange(count)
        return sorted({self._before(moment) + 1 for moment in moments if moment <= self.times[-1] + 1e-6})

    def _least_alike(self, numbers: Run) -> tuple[int, int] | None:
        """Of the neighbours that both show a face: the greatest change of all is often a cut to something else."""
        small = [
            (number, cv2.resize(grey(frame), (SSIM_SIDE, SSIM_SIDE), interpolation=cv2.INTER_AREA) if found else None)
            for number, frame, found in self._searched(numbers)
        ]
        pairs = [(ssim(a, b), m, n) for (m, a), (n, b) in pairwise(small) if a is not None and b is not None]
        return min(pairs)[1:] if pairs else None


def _evenly(first: int, last: int, count: int) -> Run:
    """Both ends are included, and no frame twice."""
    return np.unique(np.linspace(first, last, count).round().astype(int)).tolist()


def ssim(first: np.ndarray, second: np.ndarray) -> float:
    """The structural similarity of two grey pictures (Wang et al., 2004)."""

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (11, 11), 1.5)

    a, b = first / 255, second / 255
    squares, product = mean(a) ** 2 + mean(b) ** 2, mean(a) * mean(b)
    brightness = (2 * product + 0.01**2) / (squares + 0.01**2)
    structure = (2 * (mean(a * b) - product) + 0.03**2) / (mean(a * a + b * b) - squares + 0.03**2)
    return float((brightness * structure).mean())
