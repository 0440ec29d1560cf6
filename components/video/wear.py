"""What another camera and a journey through the web do to a face crop, so that a still looks like a frame of video."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from reelgate.components.video import effects
from reelgate.components.video.crop import filtered, resized


@dataclass(frozen=True)
class Wear:
    """It is drawn once for a twin and its original, or the damage would become the label."""

    exposure: float
    contrast: float
    tint: np.ndarray
    gamma: float
    scale: float  # of the picture while it is compressed
    sharpen: float
    blur: float
    quantiser: int  # H.264's

    @classmethod
    def draw(cls, random: Generator) -> Self:
        focus = random.random()
        return cls(
            exposure=random.uniform(0.35, 0.9) if random.random() < 0.35 else 1,
            contrast=random.uniform(0.75, 1.1),
            tint=random.uniform(-20, 10) + random.uniform(-6, 6, 3),
            gamma=random.uniform(0.85, 1.25),
            scale=float(np.exp(random.uniform(np.log(0.5), np.log(1.5)))),
            sharpen=random.uniform(0.3, 1.2) * (focus > 0.85),
            blur=random.uniform(0.4, 1.1) * (focus < 0.25),
            quantiser=int(random.integers(18, 38)),
        )

    def __call__(self, crops: Sequence[np.ndarray]) -> list[np.ndarray]:
        exposed = (np.arange(256) * self.exposure).astype(np.uint8)
        table, size = effects.tone_table(self.contrast, self.tint, self.gamma)[exposed], len(crops[0])
        side = 2 * round(self.scale * size / 2)  # the codec takes even sizes only
        filmed = [filtered(resized(cv2.LUT(crop, table), side), self.sharpen, self.blur) for crop in crops]
        return [resized(picture, size) for picture in effects.transcoded(filmed, self.quantiser)]
