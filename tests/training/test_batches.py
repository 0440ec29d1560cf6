from collections import Counter

import numpy as np
import pytest

from reelgate.components.detectors.base import Recipe
from reelgate.components.training.batches import Couple, Draw, Sampler, load_batch
from reelgate.components.training.examples import Example
from reelgate.components.training.gathering import _sure_rows
from reelgate.components.video.clips import Clip
from tests.helpers import talking, tiny


def example(name, fake, dataset="d", footage="", first=0):
    times = np.arange(first, 9)
    return Example(name, fake, dataset, name, footage, np.arange(len(times))[:, None], np.zeros(len(times), int), times)


def couples(examples, **recipe):
    sampler = Sampler(examples, Recipe(epochs=1, draws=100, batch=8, rate=1, **recipe))
    return [couple for batch in sampler.epoch(np.random.default_rng(0)) for couple in batch]


def test_classes_and_datasets_are_drawn_equally_unless_one_is_tiny():
    sizes = {("big", True): 90, ("big", False): 60, ("small", True): 20, ("small", False): 5}
    examples = [example(f"{d}{fake}{n}", fake, d) for (d, fake), size in sizes.items() for n in range(size)]
    drawn = Counter((e.dataset, e.fake) for couple in couples(examples) for e, _ in couple[:2])
    # The real videos' half is shared 20 to 5.
    assert [drawn[kind] / drawn.total() for kind in sizes] == pytest.approx([0.25, 0.4, 0.25, 0.1], abs=0.02)


def test_a_pair_is_one_moment_of_one_footage_and_lone_reals_are_still_drawn():
    """The fakes' faces are found later than their originals', so that equal rows are not equal moments."""
    examples = [
        example(f"{n}{fake}", fake, footage=f"f{n}", first=3 * fake) for n in range(3) for fake in (False, True)
    ]
    drawn = couples([*examples, example("lone", False)], pairs=True)
    pairs = [couple for couple in drawn if couple.real.example.id != "lone"]
    for real, fake, paired in pairs:
        assert paired
        assert (real.example.footage, real.rows[0]) == (fake.example.footage, fake.rows[0] + 3)
    assert len(pairs) / len(drawn) == pytest.approx(0.75, abs=0.06)


def test_the_asked_share_of_fakes_is_self_blended_and_all_where_there_are_no_others():
    reals = [example(f"r{n}", False) for n in range(5)]
    for examples, share in (([*reals, example("f", True)], 0.3), (reals, 1)):
        assert np.mean([couple.fake is None for couple in couples(examples, blend=0.3)]) == pytest.approx(
            share, abs=0.06
        )


@pytest.mark.parametrize("paired", [False, True])
def test_only_a_pair_shares_its_augmentation(tmp_path, paired):
    np.save(tmp_path / "a.npy", np.stack(talking(1, 1) * 2))
    draw = Draw(example("a", False), np.array([0, 1]))
    stream = tiny("cnn", training={"augment": {"zoom": 0.2}})[1][0].stream()
    real, fake = load_batch([Couple(draw, draw, paired)], tmp_path, stream, np.random.default_rng(0))
    assert np.array_equal(real[0], real[1])
    assert np.array_equal(real, fake) == paired


@pytest.mark.parametrize(("second", "fake", "rows"), [(90, True, []), (90, False, [0, 2]), (40, True, [0, 2])])
def test_a_fake_with_two_prominent_faces_is_not_learned_from(second, fake, rows):
    boxes = np.array([[0, 0, 100, 100], [0, 0, second, second]] * 2)
    clip = Clip(np.zeros(4), np.array([0, 1, 0, 1]), np.zeros(4), boxes, np.zeros(4), 2)
    assert _sure_rows(clip, fake).tolist() == rows
