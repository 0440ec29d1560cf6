from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.mix import chances, twinned
from reelgate.components.training.batches import Batches, Step
from reelgate.components.training.examples import Example, Examples
from reelgate.components.training.sampler import Draw, Pair, Sampler
from reelgate.components.training.training_set import _sure_rows, read, twin_shares
from reelgate.components.video.clips import Clip
from reelgate.components.video.crop_file import Crops, add_crops, packed
from tests.helpers import talking, tiny


def example(name, fake, dataset="d", footage="", first=0, still=False):
    times = np.arange(first, 9)
    units, faces = np.arange(len(times))[:, None], np.zeros(len(times), int)
    return Example(name, fake, dataset, name, footage, units, faces, times, still)


def sampler(train, weights=None, **recipe):
    stream = tiny("cnn", training={"draws": 200, **recipe})[1][0].stream()
    twins = twin_shares(train, stream)
    return Sampler(Examples(None, train, [], twinned=twinned(train), twins=twins, weights=weights or {}), stream)


def batch_of(pairs, frames, stream, folder):
    crops = Crops(folder, stream.input)
    add_crops(crops.file("a"), {stream.input: packed(frames)})
    return Batches(crops, stream, 0)[Step(0, list(enumerate(pairs)))]


def drawn_pairs(train, **options):
    return [pair for batch in sampler(train, **options).epoch(np.random.default_rng(0)) for pair in batch]


@pytest.mark.parametrize(("weights", "big"), [({}, 3 / 4), ({"small": 3}, 1 / 2)])
def test_classes_are_drawn_equally_and_datasets_by_the_root_of_their_size(weights, big):
    sizes = {("big", True): 90, ("big", False): 36, ("small", True): 10, ("small", False): 4}
    examples = [example(f"{d}{fake}{n}", fake, d) for (d, fake), size in sizes.items() for n in range(size)]
    drawn = Counter((e.dataset, e.fake) for pair in drawn_pairs(examples, weights=weights) for e, _ in pair[:2])
    expected = [big / 2, big / 2, (1 - big) / 2, (1 - big) / 2]
    assert [drawn[kind] / drawn.total() for kind in sizes] == pytest.approx(expected, abs=0.02)
    assert sampler(examples, weights).dataset_shares() == pytest.approx({"big": big, "small": 1 - big})


def test_a_few_reviewed_videos_do_not_drown_a_large_dataset():
    rows = [example("", True, "large")] * 60_000 + [example("", True, "reviewed")] * 20
    assert chances(rows, {})[-20:].sum() == pytest.approx(20**0.5 / (20**0.5 + 60_000**0.5))


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({"ff": (4, 9), "portraits": (50, 0)}, {"portraits"}),
        ({"portraits": (50, 0)}, {"portraits"}),
        ({"ffhq": (50, 0), "generated": (0, 5)}, set()),
        ({"ff": (4, 9), "ffhq": (50, 0), "generated": (0, 50)}, set()),
        ({"ff": (4, 9), "portraits": (50, 0), "reviewed": (0, 3)}, {"portraits"}),
    ],
)
def test_real_footage_is_twinned_unless_another_dataset_brings_its_fakes(sizes, expected):
    rows = [example("", fake, name) for name, own in sizes.items() for fake in (False, True) for _ in range(own[fake])]
    assert twinned(rows) == expected


def test_a_dataset_of_real_footage_meets_only_its_own_twins_even_if_the_recipe_has_none():
    mixed = [example(f"{n}{fake}", fake) for n in range(4) for fake in (False, True)]
    drawn = drawn_pairs([*mixed, *(example(f"p{n}", False, "portraits", still=True) for n in range(64))])
    portraits = [pair for pair in drawn if pair.real.example.dataset == "portraits"]
    assert {(pair.fake, pair.twin) for pair in portraits} == {(None, "blob")}
    assert len(portraits) / len(drawn) == pytest.approx(1 / 3 * 4 / (4 + 2), abs=0.02)  # 64 stills count as 16 videos


def test_a_pair_is_one_moment_of_one_footage_and_lone_reals_are_still_drawn():
    """The fakes' faces are found later than their originals', so that equal rows are not equal moments."""
    examples = [
        example(f"{n}{fake}", fake, footage=f"f{n}", first=3 * fake) for n in range(3) for fake in (False, True)
    ]
    drawn = drawn_pairs([*examples, example("lone", False)], pairs=True)
    pairs = [pair for pair in drawn if pair.real.example.id != "lone"]
    for real, fake, paired, _ in pairs:
        assert paired
        assert (real.example.footage, real.rows[0]) == (fake.example.footage, fake.rows[0] + 3)
    assert len(pairs) / len(drawn) == pytest.approx(0.75, abs=0.06)


def test_the_asked_share_of_fakes_is_self_blended_and_all_where_there_are_no_others():
    reals = [example(f"r{n}", False) for n in range(5)]
    for examples, share in (([*reals, example("f", True)], 0.3), (reals, 1)):
        assert np.mean([pair.fake is None for pair in drawn_pairs(examples, blend=0.3)]) == pytest.approx(
            share, abs=0.06
        )


@pytest.mark.parametrize("paired", [False, True])
def test_only_a_pair_shares_its_augmentation(tmp_path, paired):
    draw = Draw(example("a", False), np.array([0, 1]))
    stream = tiny("cnn", size=160, training={"augment": {"zoom": 0.2}})[1][0].stream()
    real, fake = batch_of([Pair(draw, draw, paired)], talking(1, 1) * 2, stream, tmp_path)
    assert np.array_equal(real[0], real[1])
    assert np.array_equal(real, fake) == paired


def test_a_still_and_its_twin_are_worn_alike_whatever_the_recipe(tmp_path):
    frames = np.stack(talking(1, 1))
    pair = Pair(Draw(example("a", False, still=True), np.array([0])), None, True, "blob")
    stream = tiny("durall", size=160)[1][0].stream()
    batch = batch_of([pair] * 40, frames, stream, tmp_path).astype(int)
    real, fake = batch[::2, 0], batch[1::2, 0]
    assert 0.5 < np.mean([(picture != frames[0]).any() for picture in real]) < 0.9
    assert np.abs(real - fake)[:, :16, :16].mean() < 1 < np.abs(real - frames)[:, :16, :16].mean()


@pytest.mark.parametrize(("second", "fake", "rows"), [(90, True, []), (90, False, [0, 2]), (40, True, [0, 2])])
def test_a_fake_with_two_prominent_faces_is_not_learned_from(second, fake, rows):
    boxes = np.array([[0, 0, 100, 100], [0, 0, second, second]] * 2)
    clip = Clip(np.zeros(4), np.array([0, 1, 0, 1]), np.zeros(4), boxes, np.zeros(4), 2)
    assert _sure_rows(clip, fake).tolist() == rows


def test_a_partial_fake_is_learned_from_inside_its_periods_alone(small):
    workspace, videos = small
    fake, cache = replace(next(video for video in videos if video.fake), periods="0.200-0.500"), ClipCache(workspace)
    for training in tiny("icapsnet-tsf", samples=24, spatial_interval=2)[1]:
        stream = training.stream()
        cache.fill([fake.id], [stream.input])
        (learned,), (judged,) = (read([fake], stream, cache, sure) for sure in (True, False))
        assert learned.times * 25 == pytest.approx([6, 8, 10] if stream.needs_motion else [6, 8, 10, 12])
        assert len(judged.times) > 10
