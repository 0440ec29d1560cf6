from collections import Counter

import numpy as np
import pytest

from reelgate.components.detectors.base import Recipe
from reelgate.components.training.batches import Sampler
from reelgate.components.training.examples import Example, _sure_rows
from reelgate.components.video.clips import Clip


def example(name, fake, dataset="d", footage=""):
    return Example(name, fake, dataset, name, footage, np.zeros(9, int), np.arange(9))


def draws(examples, **recipe):
    sampler = Sampler(examples, Recipe(epochs=1, draws=100, batch=8, rate=1, **recipe))
    return [draw for batch in sampler.epoch(np.random.default_rng(0)) for draw in batch]


def test_classes_and_datasets_are_drawn_equally():
    sizes = {("big", True): 50, ("big", False): 10, ("small", True): 3, ("small", False): 2}
    examples = [example(f"{d}{fake}{n}", fake, d) for (d, fake), size in sizes.items() for n in range(size)]
    drawn = Counter((e.dataset, e.fake) for e, _ in draws(examples))
    assert [number / drawn.total() for number in drawn.values()] == pytest.approx([0.25] * 4, abs=0.02)


def test_a_pair_is_one_moment_of_one_footage_and_lone_reals_are_still_drawn():
    examples = [example(f"{n}{fake}", fake, footage=f"f{n}") for n in range(3) for fake in (False, True)]
    drawn = draws([*examples, example("lone", False)], pairs=True)
    pairs = [(real, fake) for real, fake in zip(drawn[::2], drawn[1::2], strict=True) if real[0].id != "lone"]
    assert all((real.footage, row) == (fake.footage, other) for (real, row), (fake, other) in pairs)
    assert len(pairs) / len(drawn) * 2 == pytest.approx(0.75, abs=0.06)


@pytest.mark.parametrize(("second", "fake", "rows"), [(90, True, []), (90, False, [0, 2]), (40, True, [0, 2])])
def test_a_fake_with_two_prominent_faces_is_not_learned_from(second, fake, rows):
    boxes = np.array([[0, 0, 100, 100], [0, 0, second, second]] * 2)
    clip = Clip(np.zeros(4), np.array([0, 1, 0, 1]), np.zeros(4), boxes, 2)
    assert _sure_rows(clip, fake).tolist() == rows
