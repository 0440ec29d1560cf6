"""A twin is a copy of a real crop with one generic trace of forgery, so the two differ by nothing else."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from reelgate.components.video import effects
from reelgate.components.video.blending import self_blend

Pair = tuple[np.ndarray, np.ndarray]  # the real picture and the fake one
LOWER_FACE = 0.4  # the share of discs that lie over the mouth, as lip-sync does
FAINT = 0.3  # the share of blobs that are blended in at half strength
WHOLE = 0.4  # the share of reconstructions that replace the whole crop, as a generated head does


def blob(crop: np.ndarray, margin: float, random: Generator, _landmarks: np.ndarray | None = None) -> Pair:
    """A softened, recoloured and shifted copy, blended in through a disc. It stands for a pasted face."""
    face = len(crop) / margin
    if random.random() < 0.6:
        copy = effects.rescaled(crop, random.uniform(1.5, 3.5))
    else:
        copy = cv2.bilateralFilter(crop, 9, random.uniform(25, 75), random.uniform(3, 9))
    copy = effects.recoloured(effects.toned(copy, gain=random.uniform(0.82, 1.18)), random.uniform(-10, 10), 1)
    shift = np.column_stack([np.eye(2), random.uniform(-0.02, 0.02, 2) * len(crop)])
    copy = cv2.warpAffine(copy, shift, crop.shape[:2], borderMode=cv2.BORDER_REFLECT)
    mask = _disc(len(crop), face, random) * (0.5 if random.random() < FAINT else 1)
    return crop, cv2.blendLinear(copy, crop, mask, 1 - mask)


def patched(crop: np.ndarray, reconstruction: np.ndarray, margin: float, random: Generator) -> np.ndarray:
    """An autoencoder's version of a crop, whole or inside a disc."""
    if random.random() < WHOLE:
        return np.array(reconstruction)
    mask = _disc(len(crop), len(crop) / margin, random)
    return cv2.blendLinear(reconstruction, crop, mask, 1 - mask)


FORGERS: dict[str, Callable[..., Pair]] = {"blob": blob, "blend": self_blend}


def forge(kind: str, crops: np.ndarray, margin: float, random: Generator, landmarks: np.ndarray | None = None) -> Pair:
    """Every crop of a sequence gets the same forgery, so that it adds no flicker."""
    seed, known = random.integers(2**63), [None] * len(crops) if landmarks is None else landmarks
    pairs = (
        FORGERS[kind](crop, margin, np.random.default_rng(seed), own) for crop, own in zip(crops, known, strict=True)
    )
    real, fake = zip(*pairs, strict=True)
    return np.stack(real), np.stack(fake)


def _disc(side: int, face: float, random: Generator) -> np.ndarray:
    if random.random() < LOWER_FACE:
        centre, axes = random.uniform((-0.03, 0.2), (0.03, 0.3)), random.uniform((0.2, 0.14), (0.36, 0.26))
    else:  # it covers 6% to 36% of the face's box
        centre, axes = random.uniform(-0.12, 0.12, 2), np.full(2, np.sqrt(random.uniform(0.06, 0.36) / np.pi))
    mask = np.zeros((side, side), np.float32)
    cv2.ellipse(mask, ((side / 2 + face * centre).tolist(), (2 * face * axes).tolist(), 0), [1.0], cv2.FILLED)
    return cv2.GaussianBlur(mask, (0, 0), face * random.uniform(0.01, 0.05)).clip(0, 1)
