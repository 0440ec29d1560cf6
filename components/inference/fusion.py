"""From the outputs of a detector's streams to one score."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit


def face_means(outputs: np.ndarray, faces: np.ndarray) -> dict[int, np.ndarray]:
    """Each face's mean output over its frames."""
    return {int(face): outputs[faces == face].mean(axis=0) for face in np.unique(faces)}


def fuse(outputs: np.ndarray, weights: ArrayLike) -> np.ndarray:
    """The raw probability of fake, from outputs of the shape (..., streams, 2, components).

    With two streams this is λ·S + (1 − λ)·T, a softmax across real and fake, and the mean over components.
    A stream that saw nothing is NaN, and the others share its weight.
    """
    present = ~np.isnan(outputs[..., 0, 0])
    shares = present * np.asarray(weights, float)
    shares = np.where(shares.sum(axis=-1, keepdims=True) > 0, shares, present)
    mixed = (np.nan_to_num(outputs) * shares[..., None, None]).sum(axis=-3) / shares.sum(axis=-1)[..., None, None]
    return expit(mixed[..., 1, :] - mixed[..., 0, :]).mean(axis=-1)
