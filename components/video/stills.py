"""A picture file as footage: a still, or an animation."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from reelgate.components.video.pictures import opened, shown, shrinkage
from reelgate.components.video.source import MAX_ANIMATION_PIXELS, Source

SHORTEST, USUAL = 10, 100  # milliseconds: browsers show a frame that asks for no more than the first for the second


class Still(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.times = np.zeros(1)
        with opened(self, path) as image:
            self.codec, self.shrunk = str(image.format).lower(), shrinkage(image)
            self.picture = shown(image)
        self.size = self.shrunk * self.picture.shape[1], self.shrunk * self.picture.shape[0]

    def frames(self, wanted: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        if 0 in wanted:
            yield 0, self.picture


class Animation(Source):
    """Each frame is drawn over the one before, so all are decoded: once for their times, and once for the pictures."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with opened(self, path) as image:
            self.codec, self.size, count = str(image.format).lower(), image.size, getattr(image, "n_frames", 1)
            self.check_pixels(*image.size, MAX_ANIMATION_PIXELS)
            self.check_length(0, count)
            lengths = []
            for number in range(count):
                image.seek(number)
                image.load()
                lengths.append(length if (length := image.info.get("duration", 0)) > SHORTEST else USUAL)
        self.times = np.cumsum([0, *lengths[:-1]]) / 1000
        self.check_length(self.times[-1])

    def frames(self, wanted: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        with opened(self, self.path) as image:
            for number in sorted(set(wanted)):
                image.seek(number)
                yield number, shown(image)
