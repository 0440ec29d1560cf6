"""A few bits by which footage is known again, and from which no picture of a face can be made."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from reelgate.components.common.errors import UnreadableError
from reelgate.components.data.near_duplicates import BITS, SAME, describe
from reelgate.components.video.fingerprint import MOMENTS, read_fingerprint

COPY = 0.96  # the correlation of two encodings of one recording. Strangers' photos from one studio reach SAME


def signature(thumbnails: np.ndarray) -> str:
    """For each moment of a fingerprint, the side of each of 256 planes that it lies on. A blank one is all zeros."""
    vectors = describe(thumbnails[None])[0]
    # From a hash, since signatures are stored and NumPy may change its random numbers.
    noise = hashlib.shake_256(b"reelgate signature, format 1").digest(vectors.shape[-1] * BITS // 8)
    planes = np.unpackbits(np.frombuffer(noise, np.uint8)).reshape(-1, BITS) - 0.5
    return np.packbits(vectors @ planes > 0).tobytes().hex()


def signature_of(path: Path) -> str:
    """Empty for a file that does not decode."""
    try:
        return signature(read_fingerprint(path)[1])
    except UnreadableError:
        return ""


class Signatures:
    def __init__(self, known: Sequence[str]) -> None:
        self._words = _words(known)
        self._filled = np.asarray(self._words.any(axis=-1))

    def match(self, other: str, copy: bool = False) -> bool:
        """Whether, for one of them, most moments of each are in the other. Without `copy`, its fakes match too."""
        if not other or not len(self._words):
            return False
        (theirs,) = _words([other])
        still = (theirs == theirs[0]).all()
        # Two vectors fall on different sides of a random plane as often as their angle is a share of a half turn.
        most = BITS * np.arccos(COPY if copy or still else SAME) / np.pi
        near = np.bitwise_count(self._words[:, :, None] ^ theirs).sum(axis=-1) <= most
        near &= self._filled[:, :, None] & theirs.any(axis=-1)
        return bool((np.minimum(near.any(axis=1).sum(axis=1), near.any(axis=2).sum(axis=1)) > MOMENTS / 2).any())


def _words(signatures: Sequence[str]) -> np.ndarray:
    return np.frombuffer(bytes.fromhex("".join(signatures)), np.uint64).reshape(-1, MOMENTS, BITS // 64)
