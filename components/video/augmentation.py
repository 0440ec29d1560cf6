"""Random changes to training pictures."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import Field

from reelgate.components.common.strict import Strict
from reelgate.components.video import effects
from reelgate.components.video.wear import Wear

Change = Callable[[np.ndarray], np.ndarray]


class Augmentation(Strict):
    """Random changes to the pictures that a stream trains on. All are off unless they are set."""

    shear: float = Field(0, ge=0, le=0.5)
    """The largest shear, as a share of the picture's side."""
    zoom: float = Field(0, ge=0, le=0.5)
    """The largest zoom in or out, as a share of the picture's side."""
    shift: float = Field(0, ge=0, le=0.5)
    """The largest shift along each axis, as a share of the picture's side."""
    mirror: float = Field(0, ge=0, le=1)
    """The chance of swapping left and right."""
    colour: float = Field(0, ge=0, le=1)
    """The chance of one change of tint, contrast, gamma or hue, or of JPEG compression."""
    rescale: float = Field(0, ge=0, le=1)
    """The chance of shrinking the picture 1.2 to 3 times and enlarging it again."""
    blur: float = Field(0, ge=0, le=1)
    """The chance of a Gaussian blur of 0.4 to 1.5 pixels."""
    recompress: float = Field(0, ge=0, le=1)
    """The chance of JPEG compression at a quality of 40 to 100."""
    wear: float = Field(0, ge=0, le=1)
    """The chance of wear: another exposure, scale and sharpness, and then H.264 compression."""

    @property
    def active(self) -> bool:
        return any(vars(self).values())

    @property
    def warps(self) -> bool:
        return bool(self.shear or self.zoom or self.shift)

    def draw_warp(self, random: Generator) -> tuple[np.ndarray, np.ndarray]:
        """A matrix that acts about the picture's centre, and a shift as a share of its side."""
        shear, zoom, *shift = random.uniform(-1, 1, 4) * (self.shear, self.zoom, self.shift, self.shift)
        return (1 + zoom) * np.array([[1, shear], [0, 1]]), np.array(shift)

    def apply(self, pictures: np.ndarray, random: Generator) -> np.ndarray:
        """The changes are drawn once, so that they add no flicker to a clip and no difference to a pair."""
        changes, wear, changed = self._draw(random), Wear.draw(random), list(pictures)
        for chance, change in changes:
            if chance is None or random.random() < chance:
                changed = [change(picture) for picture in changed]
        return np.stack(wear(changed) if random.random() < self.wear else changed)

    def _draw(self, random: Generator) -> list[tuple[float | None, Change]]:
        """Each change with its chance, or with None if it is always made."""
        changes: list[tuple[float | None, Change]] = []
        if self.warps:
            matrix, shift = self.draw_warp(random)
            changes.append((None, partial(_warped, matrix=matrix, shift=shift)))
        return [
            *changes,
            (self.mirror, partial(cv2.flip, flipCode=1)),
            (self.colour, _colour(random)),
            (self.rescale, partial(effects.rescaled, factor=random.uniform(1.2, 3))),
            (self.blur, partial(effects.blurred, radius=random.uniform(0.4, 1.5))),
            (self.recompress, _jpeg(random)),
        ]


def _warped(picture: np.ndarray, matrix: np.ndarray, shift: np.ndarray) -> np.ndarray:
    centre = np.full(2, (len(picture) - 1) / 2)
    move = np.column_stack([matrix, centre + shift * len(picture) - matrix @ centre])
    # Cubic, since linear would blur every training picture and none in service.
    return cv2.warpAffine(picture, move, picture.shape[:2], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _colour(random: Generator) -> Change:
    """One of five changes, after Mehra et al. (2021), with JPEG twice as likely as each other one."""
    changes: list[Change] = [
        partial(effects.toned, offset=random.uniform(-20, 20, 3)),
        partial(effects.toned, gain=random.uniform(0.8, 1.2), offset=random.uniform(-30, 30)),
        partial(effects.toned, gamma=random.uniform(0.8, 1.2)),
        partial(effects.recoloured, hue=random.uniform(-15, 15), saturation=random.uniform(0.7, 1.3)),
        *[_jpeg(random)] * 2,
    ]
    return changes[random.integers(len(changes))]


def _jpeg(random: Generator) -> Change:
    return partial(effects.recompressed, quality=int(random.integers(40, 101)))
