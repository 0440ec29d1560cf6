"""From the sampler's couples to a batch: read, forged and augmented."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from reelgate.components.detectors.base import Stream
from reelgate.components.training.sampler import Couple
from reelgate.components.video.twins import forge, patched

STILL_WEAR = 0.7  # the least chance for a still and its twin. Sharp ones would teach that all video is fake


def stored(folder: Path, content_id: str) -> np.ndarray:
    """Mapped and not read, so that memory does not grow with the dataset."""
    return np.load(folder / f"{content_id}.npy", mmap_mode="r")


def load_batch(couples: Sequence[Couple], folder: Path, stream: Stream, random: np.random.Generator) -> np.ndarray:
    """(batch, steps, ...), real and fake in turn."""
    batch, margin = [], stream.input.margin
    for couple in couples:
        real, augment = stored(folder, couple.real.example.id)[couple.real.rows], stream.recipe.augment
        if not couple.fake:
            real, fake = forge(couple.twin, real, margin, random)
        else:
            fake = stored(folder, couple.fake.example.id)[couple.fake.rows]
            fake = patched(real[0], fake[0], margin, random)[None] if couple.twin else fake
        if couple.twin and couple.real.example.still:
            augment = augment.model_copy(update={"wear": max(augment.wear, STILL_WEAR)})
        if not augment.active:
            batch += [real, fake]
        elif couple.paired:
            batch += np.split(augment.apply(np.concatenate([real, fake]), random), 2)
        else:
            batch += [augment.apply(real, random), augment.apply(fake, random)]
    return np.stack(batch)
