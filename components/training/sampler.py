"""Which pictures go into each training batch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from reelgate.components.data.mix import chances
from reelgate.components.detectors.base import Stream
from reelgate.components.training.examples import Example, Examples
from reelgate.components.video.copies import PATCHED, REBUILT, WORN, copy_id


class Draw(NamedTuple):
    example: Example
    rows: np.ndarray  # of its file


class Pair(NamedTuple):
    real: Draw
    fake: Draw | None  # None for a twin that is made from the real one alone
    same_moment: bool  # and so they get the same augmentation
    twin: str = ""  # the kind of twin that is still to be made


class Sampler:
    """Every batch is half real and half fake. A dataset of real footage alone only ever meets its own twins."""

    def __init__(self, examples: Examples, stream: Stream) -> None:
        train, recipe = examples.train, stream.recipe
        self.half, self.steps = recipe.batch // 2, recipe.steps(len(train))
        self.copies, self.weights, self.stored = examples.copies, examples.weights, stream.cacheable
        self.rebuilt = PATCHED if self.stored else REBUILT
        reals = [example for example in train if not example.fake]
        self.fakes = [example for example in train if example.fake]
        shares = {"": max(0, 1 - sum(examples.twins.values())) * bool(self.fakes), **examples.twins}
        # The real videos for each kind of pair. That of a true fake has no name.
        pools = dict.fromkeys(shares, reals) | {"": [real for real in reals if real.dataset not in examples.twinned]}
        pools[REBUILT] = [real for real in reals if copy_id(real.id, self.rebuilt) in self.copies]
        self.pools = {kind: pools[kind] for kind in shares if shares[kind] and pools[kind]}
        self.shares = np.array([shares[kind] for kind in self.pools]) / sum(shares[kind] for kind in self.pools)
        self.originals: dict[str, list[Example]] = defaultdict(list)
        for real in pools[""] if recipe.pairs else ():
            self.originals[_source(real)].append(real)
        # Real videos that no fake was made from keep their share of the draws.
        partnered = {_source(fake) for fake in self.fakes}
        self.lone = {real.id for real in reals if not recipe.pairs or _source(real) not in partnered}

    def epoch(self, random: Generator) -> Iterator[list[Pair]]:
        kinds = random.choice(list(self.pools), (self.steps, self.half), p=self.shares).tolist()
        reals = {kind: self._drawn(pool, random) for kind, pool in self.pools.items()}
        fakes = self._drawn(self.fakes, random)
        for batch in kinds:
            yield [
                self._twin(kind, next(reals[kind]), random)
                if kind
                else self._true(next(reals[""]), next(fakes), random)
                for kind in batch
            ]

    def dataset_shares(self) -> dict[str, float]:
        """Of all the pictures that are drawn."""
        shares: dict[str, float] = defaultdict(float)
        for (kind, reals), share in zip(self.pools.items(), self.shares, strict=True):
            for pool in (reals, reals if kind else self.fakes):
                for example, chance in zip(pool, chances(pool, self.weights), strict=True):
                    shares[example.dataset] += float(share * chance / 2)
        return dict(shares)

    def _drawn(self, pool: Sequence[Example], random: Generator) -> Iterator[Example]:
        for number in random.choice(len(pool), self.steps * self.half, p=chances(pool, self.weights)):
            yield pool[number]

    def _true(self, real: Example, fake: Example, random: Generator) -> Pair:
        drawn, time = _any_moment(fake, random)
        if originals := [] if real.id in self.lone else self.originals.get(_source(fake)):
            return Pair(_at(originals[random.integers(len(originals))], time), drawn, True)
        return Pair(_any_moment(real, random)[0], drawn, False)

    def _twin(self, kind: str, real: Example, random: Generator) -> Pair:
        if not self.stored and kind != REBUILT:
            return Pair(_any_moment(real, random)[0], None, True, kind)
        twin, time = _any_moment(self.copies[copy_id(real.id, self.rebuilt if kind == REBUILT else kind)], random)
        if self.stored:
            return Pair(_at(self.copies[copy_id(real.id, WORN)], time), twin, True)
        return Pair(_at(real, time), twin, True, kind)


def _any_moment(example: Example, random: Generator) -> tuple[Draw, float]:
    unit = random.integers(len(example.units))
    return Draw(example, example.units[unit]), example.times[unit]


def _at(example: Example, time: float) -> Draw:
    return Draw(example, example.units[np.abs(example.times - time).argmin()])


def _source(example: Example) -> str:
    return example.footage or example.group
