"""The PyTorch dataset of a training: the sampler's pairs are read, forged and augmented here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch.utils.data import Dataset

from reelgate.components.common.parallel import TRANSFERS, in_threads
from reelgate.components.detectors.base import Stream
from reelgate.components.training.sampler import Draw, Pair
from reelgate.components.video.crop_file import Crops
from reelgate.components.video.twins import forge, patched

STILL_WEAR = 0.7  # the least chance for a still and its twin. Sharp ones would teach that all video is fake


@dataclass(frozen=True)
class Features:
    """A frozen trunk's stored output, which is read in place of the crops."""

    folder: Path

    def file(self, content_id: str) -> Path:
        return self.folder / f"{content_id}.npy"

    def read(self, content_id: str, rows: np.ndarray) -> np.ndarray:
        return np.load(self.file(content_id), mmap_mode="r")[rows]


class Step(NamedTuple):
    """A training batch. The numbers seed each pair's augmentation, so it is the same whichever process makes it."""

    number: int
    pairs: Sequence[tuple[int, Pair]]

    def seeded(self, seed: int, stage: int = 0) -> Iterator[tuple[Pair, np.random.Generator]]:
        return ((pair, np.random.default_rng([seed, stage, self.number, place])) for place, pair in self.pairs)


Request = Step | list[Draw]  # the latter are read as they are


@dataclass(frozen=True)
class Batches(Dataset):
    source: Crops | Features
    stream: Stream
    seed: int

    def __getitem__(self, request: Request) -> np.ndarray:
        """(batch, steps, ...). A training batch has real and fake in turn."""
        if isinstance(request, Step):
            self._fetch([draw for _, pair in request.pairs for draw in (pair.real, pair.fake) if draw])
            return np.stack([half for seeded in request.seeded(self.seed) for half in self.load_pair(*seeded)])
        self._fetch(request)
        parts = []
        for content_id, draws in groupby(request, key=lambda draw: draw.example.id):
            rows = np.array([draw.rows for draw in draws])
            pictures = self.source.read(content_id, rows.ravel())
            parts.append(pictures.reshape(*rows.shape, *pictures.shape[1:]))
        return np.concatenate(parts)

    def load_pair(self, pair: Pair, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        margin, augment = self.stream.input.margin, self.stream.recipe.augment
        real = self.source.read(pair.real.example.id, pair.real.rows)
        if pair.fake:
            fake = self.source.read(pair.fake.example.id, pair.fake.rows)
            fake = patched(real[0], fake[0], margin, random)[None] if pair.twin else fake
        else:
            assert isinstance(self.source, Crops)  # with stored features, the twins are stored too
            points = self.source.landmarks(pair.real.example.id)
            real, fake = forge(pair.twin, real, margin, random, points[pair.real.rows] if len(points) else None)
        if pair.twin and pair.real.example.still:
            augment = augment.model_copy(update={"wear": max(augment.wear, STILL_WEAR)})
        if not augment.active:
            return real, fake
        if pair.same_moment:
            both = augment.apply(np.concatenate([real, fake]), random)
            return both[: len(real)], both[len(real) :]
        return augment.apply(real, random), augment.apply(fake, random)

    def _fetch(self, draws: list[Draw]) -> None:
        """On a cluster's node, a video's crops come from the remote when a batch first needs them."""
        if isinstance(self.source, Crops) and self.source.fetch:
            list(in_threads(self.source.require, {draw.example.id for draw in draws}, TRANSFERS))
