"""Alignment, augmentation, twins and damage."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelgate.components.video import effects, mtcnn
from reelgate.components.video.augmentation import Augmentation
from reelgate.components.video.boxes import squared
from reelgate.components.video.crop import cut
from reelgate.components.video.damage import KINDS, Damage, Damaged
from reelgate.components.video.decode import open_source
from reelgate.components.video.landmarks import aligned, landmarks
from reelgate.components.video.twins import FORGERS, forge, patched
from tests.helpers import all_frames, encode, talking

EVERYTHING = Augmentation(
    shear=0.2, zoom=0.2, shift=0.1, mirror=0.5, colour=1, rescale=0.5, blur=0.5, recompress=0.5, wear=0.5
)
FRAME = talking(1, 1)[0]
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@pytest.fixture(scope="module")
def crop():
    return cut(FRAME, squared(mtcnn.search(FRAME, 40)[0, :4], 2), 96)


def test_alignment_levels_a_tilted_face(samples):
    frame = all_frames(samples / "awkward/upright.mp4")[0]
    centre = (frame.shape[1] / 2, frame.shape[0] / 2)
    tilted = cv2.warpAffine(frame, cv2.getRotationMatrix2D(centre, 20, 1), frame.shape[1::-1])
    box = mtcnn.search(tilted, 40)[0, :4]

    def tilt(picture):
        left, right = landmarks([picture], np.array([24, 24, 104, 104]))[0, :2]
        return abs(np.degrees(np.arctan2(*(right - left)[::-1])))

    assert tilt(aligned(tilted, box, 1.6, 128)) < 5 < 12 < tilt(cut(tilted, squared(box, 1.6), 128))


@given(random=seeds)
def test_augmentation_is_the_same_across_the_frames_of_a_clip(random):
    changed = EVERYTHING.apply(np.stack([FRAME] * 3), random)
    assert (changed.shape, changed.dtype) == ((3, *FRAME.shape), np.uint8)
    assert (changed == changed[0]).all()
    assert (changed[0] != FRAME).any()


@pytest.mark.parametrize("name", Augmentation.model_fields)
def test_each_augmentation_does_something_and_none_is_on_by_default(name):
    clip, random = np.stack([FRAME]), np.random.default_rng(0)
    assert (Augmentation(**{name: 0.4 if name in ("shear", "zoom", "shift") else 1}).apply(clip, random) != clip).any()
    assert (Augmentation().apply(clip, random) == clip).all()


def test_colour_changes_by_hand():
    pixel = np.array([[[200, 100, 0]]], np.uint8)
    assert effects.toned(pixel, gain=0.5, offset=[1, 2, 3]).tolist() == [[[165, 116, 67]]]
    assert effects.recoloured(pixel, hue=120, saturation=0.5).tolist() == [[[50, 150, 100]]]


@pytest.mark.parametrize("kind", FORGERS)
@given(random=seeds)
def test_a_twin_changes_the_face_alone_and_alike_in_every_frame(crop, kind, random):
    real, fake = forge(kind, np.stack([crop] * 2), 2, random)
    changed = (real != fake).any(axis=-1)
    assert changed[:, 28:68, 28:68].any()
    assert changed[:, 8:-8, 8:-8].sum() == changed.sum()
    assert (fake[0] == fake[1]).all()


def test_a_reconstruction_replaces_the_whole_crop_or_a_disc_that_is_often_on_the_mouth():
    random, black = np.random.default_rng(0), np.zeros((100, 100, 3), np.uint8)
    masks = np.array([patched(black, black + 255, 1, random)[..., 0] / 255 for _ in range(500)])
    discs = masks[masks.mean(axis=(1, 2)) < 1]
    assert len(discs) / len(masks) == pytest.approx(0.6, abs=0.06)
    assert 0.05 < discs.mean(axis=(1, 2)).min() < discs.mean(axis=(1, 2)).max() < 0.4
    heights = discs.sum(axis=2) @ np.arange(100) / discs.sum(axis=(1, 2))
    assert np.mean(heights > 66) == pytest.approx(0.4, abs=0.08)


@pytest.mark.parametrize("kind", KINDS)
def test_stronger_damage_does_more_harm_to_the_same_frames(tmp_path, kind):
    frames = [frame[:159, :157] for frame in talking(1, 12)]
    source = open_source(encode(tmp_path / "a.mkv", frames, "ffv1"))
    errors = []
    for strength in KINDS[kind][1]:
        damaged = dict(Damaged(source, Damage(kind, strength)).frames([0, 7, 11]))
        assert list(damaged) == [0, 7, 11]
        assert np.array_equal(dict(Damaged(source, Damage(kind, strength)).frames([7]))[7], damaged[7])
        errors.append(np.abs(cv2.resize(damaged[7], (157, 159)).astype(int) - frames[7]).mean())
    assert 0 < errors[0] < errors[1] < errors[2] < 20
