import cv2
import numpy as np
import pytest
import torch
from facenet_pytorch import MTCNN

from reelgate.components.video import mtcnn, mtcnn_networks
from reelgate.components.video.boxes import overlap
from reelgate.components.video.clips import read_clips
from reelgate.components.video.inputs import Input
from reelgate.components.video.sequences import CROPS, pack_sequence
from tests.helpers import FACES, FLOW, all_frames, encode, talking

BLANK = np.full((160, 160, 3), 90, np.uint8)


@pytest.mark.parametrize(
    ("stage", "shape"), [(0, (1, 40, 31)), (0, (1, 131, 120)), (1, (40, 24, 24)), (2, (1, 48, 48)), (2, (5, 48, 48))]
)
def test_the_networks_give_what_facenet_pytorchs_modules_give(stage, shape):
    pictures = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    module = getattr(MTCNN(), ("pnet", "rnet", "onet")[stage]).to(memory_format=torch.channels_last)
    with torch.no_grad():
        *places, probabilities = module((torch.tensor(pictures).permute(0, 3, 1, 2) - 127.5) / 128)
    for ours, theirs in zip(mtcnn_networks.run(stage, pictures), [*places, probabilities[:, 1]], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_our_cascade_finds_what_facenet_pytorch_finds(samples):
    for path in [samples / "awkward/two_faces.mp4", *(samples / "talking-heads").iterdir()]:
        frame = all_frames(path)[10]
        theirs = MTCNN(min_face_size=40).detect(frame)[0].astype(float)
        ours = mtcnn.search(frame, 40)
        assert len(ours) == len(theirs)
        assert overlap(ours, theirs).max(axis=1).min() > 0.8


def test_a_clip_is_the_same_alone_as_among_other_inputs(tmp_path):
    path = encode(tmp_path / "a.mp4", talking(1, 40) + [BLANK] * 7 + talking(2, 30))
    inputs = [FACES, FLOW, *(spec.model_copy(update={"interval": 7}) for spec in (FACES, FLOW))]
    together = read_clips(path, inputs).clips
    for spec in inputs:
        alone = read_clips(path, [spec]).clips[spec]
        assert len(alone.pixels) > 3
        for field in ("pixels", "faces", "times", "boxes"):
            assert np.array_equal(getattr(alone, field), getattr(together[spec], field))


def test_the_interval_is_obeyed(tmp_path):
    clips = read_clips(encode(tmp_path / "a.mp4", talking(1, 10)), [FACES, FLOW]).clips
    np.testing.assert_allclose(clips[FACES].times * 25, [0, 2, 4, 6, 8])
    np.testing.assert_allclose(clips[FLOW].times * 25, [0, 3, 6])


def test_someone_else_after_a_cut_is_another_face_with_no_flow_across(tmp_path):
    clips = read_clips(encode(tmp_path / "a.mp4", talking(1, 40) + talking(2, 35)), [FACES, FLOW]).clips
    first = clips[FACES].times < 40 / 25
    assert len(clips[FACES].faces) >= 30
    assert sorted([*set(clips[FACES].faces[first]), *set(clips[FACES].faces[~first])]) == [0, 1]
    assert 39 not in np.round(clips[FLOW].times * 25)


def test_a_second_face_that_enters_late_is_followed(tmp_path):
    late = [BLANK] * 55 + talking(2, 20)
    frames = [np.hstack(pair) for pair in zip(talking(1, 75), late, strict=True)]
    clip = read_clips(encode(tmp_path / "a.mp4", frames), [FACES]).clips[FACES]
    assert (clip.faces == 0).sum() == 32
    assert (clip.faces == 1).sum() >= 5
    assert clip.times[clip.faces == 1].min() >= 55 / 25
    assert (clip.boxes[clip.faces == 1, 0] > 160).all()


@pytest.mark.parametrize("keyframes", ["10", "250"])
def test_a_long_video_is_sampled_from_all_of_it(tmp_path, keyframes):
    frames = talking(1, 20) * 30
    path = encode(tmp_path / "a.mp4", frames, options={"g": keyframes}, stamps=[5 * n for n in range(600)])
    spec = Input(kind="rgb", interval=2, samples=12, size=32, margin=1)
    times = read_clips(path, [spec]).clips[spec].times
    assert np.histogram(times, bins=4, range=(0, 120))[0].min() >= 2
    assert len(times) == 12


def test_a_face_in_poor_light_is_found_and_cropped_as_it_is(tmp_path):
    frames = [frame // 8 for frame in talking(1, 10)]
    clip = read_clips(encode(tmp_path / "a.mkv", frames, "ffv1"), [FACES]).clips[FACES]
    assert len(clip.pixels) == 5
    assert clip.pixels.max() < 40


def test_a_sequence_of_crops_is_all_face_even_where_none_is_found(tmp_path):
    sizes = [(70, 70), (72, 72), (71, 71), (70, 70)]
    crops = (cv2.imencode(".png", cv2.resize(BLANK, size))[1].tobytes() for size in sizes)
    pack_sequence(enumerate(crops), tmp_path / "a", CROPS)
    clips = read_clips(tmp_path / "a", [FACES, FLOW]).clips
    assert clips[FACES].boxes.tolist() == [[0, 0, 70, 70], [0, 0, 71, 71]]
    assert len(clips[FLOW].pixels) == 1
