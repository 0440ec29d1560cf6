"""Tiny pictures by which footage is known again after re-encoding, resizing or a change of face."""

from pathlib import Path

import cv2
import numpy as np

from reelgate.components.video.crop import grey, halved
from reelgate.components.video.decode import decoding
from reelgate.components.video.source import Facts, Source

SIDE = 24
MOMENTS = 3


def read_fingerprint(path: Path) -> tuple[Facts, np.ndarray]:
    with decoding(path) as source:
        return source.facts, fingerprint(source)


def fingerprint(source: Source) -> np.ndarray:
    """Grey thumbnails of three moments: (3, 24, 24) bytes. A still has the same one three times.

    The start and one second in stay put when a copy is cut short; the middle gets past a shared opening.
    """
    times = source.times
    moments = np.array([0, min(1, times[-1] / 4), times[-1] / 2])
    numbers = np.abs(times[:, None] - moments).argmin(axis=0).tolist()
    thumbnails = {number: thumbnail(frame) for number, frame in source.frames(numbers)}
    if not thumbnails:
        raise source.refuse("none of its frames decodes. Copy or export it again.")
    return np.stack([thumbnails.get(number, np.zeros((SIDE, SIDE), np.uint8)) for number in numbers])


def thumbnail(frame: np.ndarray) -> np.ndarray:
    picture = grey(frame)
    while min(picture.shape) > 16 * SIDE:
        picture = halved(picture)
    return cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
