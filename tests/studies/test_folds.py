from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelgate.components.common.errors import ReelgateError
from reelgate.components.data.manifest import SPLITS
from reelgate.components.studies.folds import make_folds
from reelgate.components.training.examples import Example
from tests.helpers import video


def people(number, donor=lambda _: ""):
    videos = []
    for n in range(number):
        tied = {"keys": f"p{n}", "group": f"p{n}"}
        videos += [video(f"r{n}", **tied), *(video(f"{m}{n}", "fake", method=m, donor=donor(n), **tied) for m in "abc")]
    return videos


@settings(max_examples=15)
@given(st.integers(12, 30), st.integers(2, 5), st.integers(0, 40))
def test_no_person_is_in_two_splits_and_each_real_video_is_tested_once(number, total, offset):
    folds = make_folds(people(number, lambda n: f"p{n + offset}"), total, "group")
    for fold in folds:
        splits = {(person, v.split) for v in fold.videos for person in (v.keys, v.donor) if person}
        assert len(splits) == len({person for person, _ in splits})
        assert {v.split for v in fold.videos} == set(SPLITS)
    tested = Counter(v.id for fold in folds for v in fold.of_splits("test") if not v.fake)
    assert list(tested.values()) == [1] * number


def test_a_split_by_video_parts_a_fake_from_its_original():
    fold = make_folds(people(12), 3, "video")[0]
    assert {v.group for v in fold.of_splits("train")} & {v.group for v in fold.of_splits("test")}


def test_a_split_by_frame_tests_each_frame_once_and_never_trains_on_it_there():
    example = Example("a", False, "d", "g", "", np.arange(60)[:, None], np.zeros(60, int), np.arange(60) / 25)
    frames = [
        {split: fold.part([example], split)[0].units.ravel().tolist() for split in SPLITS}
        for fold in make_folds(people(3), 3, "frame")
    ]
    assert all(sorted(frame for part in fold.values() for frame in part) == list(range(60)) for fold in frames)
    assert sorted(frame for fold in frames for frame in fold["test"]) == list(range(60))


def test_each_method_is_unseen_in_one_fold_and_still_tested_there():
    folds = make_folds(people(12), 3, "group", unseen=True)
    hidden = [
        {v.method for v in fold.of_splits("test")} - {v.method for v in fold.of_splits("train", "val")}
        for fold in folds
    ]
    assert hidden == [{"a"}, {"b"}, {"c"}]


def test_too_few_groups_are_refused():
    with pytest.raises(ReelgateError, match="2 groups with real videos cannot be divided into 3"):
        make_folds(people(2), 3, "group")
