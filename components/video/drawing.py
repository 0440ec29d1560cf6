"""Drawn people who move and talk, and face swaps between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np

from reelgate.components.common.files import atomic

SIDE = 160
RATE = 25
FINE = 16  # OpenCV draws at a sixteenth of a pixel with shift=4

Colour = tuple[float, ...]


@dataclass(frozen=True)
class Person:
    skin: Colour
    hair: Colour
    lips: Colour
    width: float  # of the face, and so on: half-sizes in pixels
    height: float
    eye_gap: float
    mouth: float

    @classmethod
    def random(cls, random: np.random.Generator) -> Self:
        skin = np.array([235, 190, 160]) * random.uniform(0.62, 1.03) + random.uniform(-8, 8, 3)
        return cls(
            skin=tuple(skin),
            hair=tuple(random.uniform(15, 80) * np.array([1, 0.75, 0.55])),
            lips=tuple(skin * [0.75, 0.42, 0.45]),
            width=random.uniform(29, 34),
            height=random.uniform(40, 45),
            eye_gap=random.uniform(12.5, 14.5),
            mouth=random.uniform(10, 13),
        )


class Scene:
    """One recording: a room, and how the head and the mouth move in it."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.room = cv2.resize(
            random.uniform(40, 220, (9, 9, 3)).astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC
        )
        self.seat = SIDE / 2 + random.uniform(-16, 16, 2)
        self.phases, self.speeds = random.uniform(0, 6.3, 3), random.uniform([1.5, 1, 9], [3, 2.5, 15])

    def real(self, person: Person, frame: int) -> np.ndarray:
        return self._film(self._draw(person, frame))

    def fake(self, person: Person, donor: Person, frame: int) -> np.ndarray:
        """The donor's face in the same pose, blended in as a cheap swap would: soft, off in colour and unsteady."""
        target = self._draw(person, frame)
        source = cv2.GaussianBlur(self._draw(donor, frame), (0, 0), 1.3)
        source = np.roll(source, self.random.integers(-1, 2, 2), axis=(0, 1))
        source = source + (0.7 * (np.array(person.skin) - donor.skin) + self.random.normal(0, 3)).astype(np.float32)
        mask: np.ndarray = np.zeros((SIDE, SIDE), np.float32)
        _ellipse(mask, self._pose(frame)[0] + [0, 4], (24, 29), (1,))
        mask = cv2.GaussianBlur(mask, (0, 0), 1.5)[..., None]
        return self._film(mask * source + (1 - mask) * target)

    def _pose(self, frame: int) -> tuple[np.ndarray, float]:
        sway, nod, talk = np.sin(self.phases + self.speeds * frame / RATE)
        return self.seat + np.array([6 * sway, 3 * nod]), 3 + 1.8 * talk

    def _draw(self, p: Person, frame: int) -> np.ndarray:
        centre, opening = self._pose(frame)
        picture = self.room.clip(0, 255).astype(np.uint8)
        shade = tuple(0.78 * np.array(p.skin))
        parts: list[tuple[tuple[float, float], tuple[float, float], Colour]] = [
            ((0, p.height + 38), (p.width + 24, 40), p.hair),
            ((0, -8), (p.width + 5, p.height), p.hair),
            ((0, 0), (p.width, p.height), p.skin),
            ((0, 4), (3, 9), tuple(0.92 * np.array(p.skin))),
            ((0, 10), (6, 2.5), shade),
            ((0, 23), (p.mouth, opening + 1), p.lips),
            ((0, 23), (p.mouth - 3, opening - 1), (60, 20, 25)),
        ]
        for x in (-p.eye_gap, p.eye_gap):
            parts += [
                ((x, -9), (9, 6), shade),
                ((x, -17), (8.5, 1.8), p.hair),
                ((x, -9), (6.5, 3), (235, 232, 228)),
                ((x, -9), (3.2, 3.2), (35, 28, 25)),
            ]
        for offset, radii, colour in parts:
            _ellipse(picture, centre + offset, radii, colour)
        return cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 0.8)

    def _film(self, picture: np.ndarray) -> np.ndarray:
        return (picture + self.random.normal(0, 2, (SIDE, SIDE, 1))).clip(0, 255).astype(np.uint8)


def _ellipse(picture: np.ndarray, centre: np.ndarray, radii: tuple[float, float], colour: Colour) -> None:
    middle, axes = ([round(FINE * value) for value in pair] for pair in (centre, radii))
    cv2.ellipse(picture, middle, axes, 0, 0, 360, colour, -1, cv2.LINE_AA, 4)


def write_video(path: Path, frames: Iterable[np.ndarray], quality: int = 18) -> None:
    with atomic(path) as scratch, av.open(str(scratch), "w") as container:
        stream = container.add_stream(
            "libx264", RATE, {"crf": str(quality), "preset": "veryfast", "threads": "1", "mbtree": "0"}
        )
        assert isinstance(stream, av.VideoStream)
        for number, pixels in enumerate(frames):
            if not number:
                stream.height, stream.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
