"""Which pictures go into each training batch."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from reelgate.components.detectors.base import Recipe
from reelgate.components.training.examples import Example

Draw = tuple[Example, int]  # a video and a row of its file


class Sampler:
    """Every batch is half real and half fake, and within a class every dataset is drawn from equally."""

    def __init__(self, examples: Sequence[Example], recipe: Recipe) -> None:
        self.half = recipe.batch // 2
        self.steps = max(1, round(len(examples) * recipe.draws / recipe.batch))  # in an epoch
        self.reals = [example for example in examples if not example.fake]
        self.fakes = [example for example in examples if example.fake]
        self.originals: dict[str, list[Example]] = defaultdict(list)
        for real in self.reals if recipe.pairs else ():
            self.originals[_source(real)].append(real)
        # Real videos that no fake was made from, and whole datasets of them, keep their share of the draws.
        partnered = {_source(fake) for fake in self.fakes}
        self.lone = {real.id for real in self.reals if not recipe.pairs or _source(real) not in partnered}

    def epoch(self, random: np.random.Generator) -> Iterator[list[Draw]]:
        shape = self.steps, self.half
        reals, fakes = (random.choice(len(kind), shape, p=_chances(kind)) for kind in (self.reals, self.fakes))
        for step in range(self.steps):
            batch = []
            for real_number, fake_number in zip(reals[step], fakes[step], strict=True):
                real, fake = self.reals[real_number], self.fakes[fake_number]
                real_moment, fake_moment = random.random(2)
                if real.id not in self.lone and (originals := self.originals.get(_source(fake))):
                    real, real_moment = originals[random.integers(len(originals))], fake_moment
                batch += [_draw(real, real_moment), _draw(fake, fake_moment)]
            yield batch


def _source(example: Example) -> str:
    return example.footage or example.group


def _chances(examples: Sequence[Example]) -> np.ndarray:
    sizes = Counter(example.dataset for example in examples)
    return np.array([1 / (sizes[example.dataset] * len(sizes)) for example in examples])


def _draw(example: Example, moment: float) -> Draw:
    return example, int(example.rows[int(moment * len(example.rows))])
