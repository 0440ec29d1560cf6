"""Which pictures go into each training batch, and what is done to them on the way."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reelgate.components.detectors.base import Recipe, Stream
from reelgate.components.training.examples import Example
from reelgate.components.video.blending import self_blend

FULL_SHARE = 20  # videos of a class. A dataset with fewer gets that much less, or it would be learned by heart


class Draw(NamedTuple):
    example: Example
    rows: np.ndarray  # of its file


class Couple(NamedTuple):
    real: Draw
    fake: Draw | None  # None if it is to be blended from the real one
    paired: bool  # they show the same moment


class Sampler:
    """Every batch is half real and half fake, and within a class every dataset is drawn from equally."""

    def __init__(self, examples: Sequence[Example], recipe: Recipe) -> None:
        self.half = recipe.batch // 2
        self.steps = max(1, round(len(examples) * recipe.draws / recipe.batch))  # in an epoch
        self.reals = [example for example in examples if not example.fake]
        self.fakes = [example for example in examples if example.fake]
        self.blend = recipe.blend if self.fakes else 1
        self.originals: dict[str, list[Example]] = defaultdict(list)
        for real in self.reals if recipe.pairs else ():
            self.originals[_source(real)].append(real)
        # Real videos that no fake was made from, and whole datasets of them, keep their share of the draws.
        partnered = {_source(fake) for fake in self.fakes}
        self.lone = {real.id for real in self.reals if not recipe.pairs or _source(real) not in partnered}

    def epoch(self, random: np.random.Generator) -> Iterator[list[Couple]]:
        shape = self.steps, self.half
        kinds = self.reals, self.fakes or self.reals
        reals, fakes = (random.choice(len(kind), shape, p=_chances(kind)) for kind in kinds)
        for step in range(self.steps):
            yield [self._couple(real, fake, random) for real, fake in zip(reals[step], fakes[step], strict=True)]

    def _couple(self, real_number: int, fake_number: int, random: np.random.Generator) -> Couple:
        real = self.reals[real_number]
        drawn = Draw(real, real.units[int(random.random() * len(real.units))])
        if self.blend and random.random() < self.blend:
            return Couple(drawn, None, True)
        fake = self.fakes[fake_number]
        unit = int(random.random() * len(fake.units))
        originals = [] if real.id in self.lone else self.originals.get(_source(fake))
        if originals:
            real = originals[random.integers(len(originals))]
            drawn = Draw(real, real.units[np.abs(real.times - fake.times[unit]).argmin()])
        return Couple(drawn, Draw(fake, fake.units[unit]), bool(originals))


def stored(folder: Path, example: Example) -> np.ndarray:
    """Mapped and not read, so that memory does not grow with the dataset."""
    return np.load(folder / f"{example.id}.npy", mmap_mode="r")


def load_batch(couples: Sequence[Couple], folder: Path, stream: Stream, random: np.random.Generator) -> np.ndarray:
    """(batch, steps, ...), real and fake in turn."""
    batch, augment = [], stream.recipe.augment
    for couple in couples:
        real = stored(folder, couple.real.example)[couple.real.rows]
        if couple.fake:
            fake = stored(folder, couple.fake.example)[couple.fake.rows]
        else:
            real, fake = self_blend(real, stream.input.margin, random)
        if not stream.recipe.changes_pictures:
            batch += [real, fake]
        elif couple.paired:
            batch += np.split(augment.apply(np.concatenate([real, fake]), random), 2)
        else:
            batch += [augment.apply(real, random), augment.apply(fake, random)]
    return np.stack(batch)


def _source(example: Example) -> str:
    return example.footage or example.group


def _chances(examples: Sequence[Example]) -> np.ndarray:
    sizes = Counter(example.dataset for example in examples)
    shares = {dataset: min(size, FULL_SHARE) for dataset, size in sizes.items()}
    total = sum(shares.values())
    return np.array([shares[example.dataset] / (sizes[example.dataset] * total) for example in examples])
