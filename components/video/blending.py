"""Forge a face from itself (Shiohara and Yamasaki, 2022), to teach the traces of blending and not one generator."""

import cv2
import numpy as np
from numpy.random import Generator

from reelgate.components.video import effects
from reelgate.components.video.landmarks import USUAL, crop_landmarks

# The right half of what a forgery replaces, from the top down, in the units of `USUAL`.
OUTLINES = [
    [(0, -0.27), (0.22, -0.27), (0.35, -0.15), (0.35, 0.1), (0.27, 0.34), (0.12, 0.48)],  # brows to chin
    [(0, -0.4), (0.24, -0.36), (0.36, -0.15), (0.35, 0.1), (0.27, 0.34), (0.12, 0.48)],  # with the forehead
    [(0, -0.22), (0.2, -0.24), (0.3, -0.15), (0.28, 0.1), (0.21, 0.31), (0.1, 0.38)],  # the features alone
    [(0, -0.02), (0.2, -0.01), (0.32, 0.06), (0.3, 0.24), (0.22, 0.39), (0.1, 0.48)],  # the lower face
]
STRENGTHS = [0.25, 0.5, 0.75, 1, 1, 1]


def self_blend(
    crop: np.ndarray, margin: float, random: Generator, landmarks: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The real and the fake version of a crop. Its landmarks are sought unless they are given."""
    face = len(crop) / margin
    mask = _mask(crop, face, crop_landmarks(crop[None], margin)[0] if landmarks is None else landmarks, random)
    # Either picture may be the altered one, or any alteration would be taken for a forgery.
    source, target = crop, crop
    if random.random() < 0.5:
        source = _altered(crop, random)
    else:
        target = _altered(crop, random)
    move = cv2.getRotationMatrix2D((len(crop) / 2,) * 2, 0, random.uniform(0.95, 1.05))
    move[:, 2] = move[:, 2] + face * random.uniform(-1, 1, 2) * (0.03, 0.015)
    source = cv2.warpAffine(source, move, crop.shape[:2], flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    mask *= random.choice(STRENGTHS)
    return target, cv2.blendLinear(source, target, mask, 1 - mask)


def _altered(crop: np.ndarray, random: Generator) -> np.ndarray:
    shift = random.uniform(-12, 12, 3) * (random.random() < 0.3)
    crop = effects.toned(crop, gain=random.uniform(0.9, 1.1), offset=random.uniform(-12, 12) + shift)
    crop = effects.recoloured(crop, hue=random.uniform(-2, 2), saturation=random.uniform(0.9, 1.1))
    if random.random() < 0.5:
        return effects.rescaled(crop, random.uniform(2, 4))
    return effects.sharpened(crop, random.uniform(0.5, 2))


def _mask(crop: np.ndarray, face: float, landmarks: np.ndarray, random: Generator) -> np.ndarray:
    """An outline, laid over the landmarks, and then deformed, eroded and feathered."""
    pose = np.linalg.lstsq(np.column_stack([USUAL, np.ones(5)]), landmarks)[0]
    half = np.array(OUTLINES[random.integers(len(OUTLINES))])
    outline = np.concatenate([half, half[:0:-1] * (-1, 1)])
    outline = outline * random.uniform(0.85, 1.05) + random.normal(0, 0.02, outline.shape)
    mask = np.zeros(crop.shape[:2], np.float32)
    cv2.fillPoly(mask, [(outline @ pose[:2] + pose[2]).round().astype(np.int32)], [1.0])
    return cv2.GaussianBlur(mask, (0, 0), face * random.uniform(0.005, 0.05)).clip(0, 1)
