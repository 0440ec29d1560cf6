import numpy as np
import pytest

from reelgate.components.video.clips import Clip, read_clips
from reelgate.components.video.decode import open_source
from reelgate.components.video.inputs import Input
from reelgate.components.video.picking import Picker, ssim
from tests.helpers import encode, talking

BLANK = np.full((160, 160, 3), 90, np.uint8)


def spec(**fields):
    return Input(**{"kind": "rgb", "interval": 1, "samples": 10, "size": 32, "margin": 1} | fields)


def runs(path, **fields):
    return Picker(open_source(path)).runs(spec(**fields))


@pytest.fixture(scope="module")
def twelve_seconds(tmp_path_factory):
    """25 frames a second. Someone else takes over between the fourth second's frame and the fifth's."""
    return encode(tmp_path_factory.mktemp("picks") / "a.mp4", talking(1, 1) * 110 + talking(2, 1) * 190)


def test_ssim_by_hand():
    # Flat pictures differ only in brightness: (2·0.2·0.6 + 0.0001) / (0.2² + 0.6² + 0.0001).
    assert ssim(np.full((16, 16), 51), np.full((16, 16), 153)) == pytest.approx(0.2401 / 0.4001)
    # A fine chessboard and its negative have equal means, a variance of 1/4, and a covariance of −1/4.
    board = 255 * (np.indices((32, 32)).sum(axis=0) % 2)
    assert ssim(board, 255 - board) == pytest.approx((-0.5 + 0.0009) / (0.5 + 0.0009), abs=1e-4)
    assert ssim(board, board) == pytest.approx(1)


@pytest.mark.parametrize(
    ("fields", "frames"),
    [
        ({"pick": "first"}, list(range(10))),
        ({"pick": "first", "seconds": 2, "samples": 8}, list(range(0, 50, 7))),
        ({"pick": "equal-interval"}, list(range(0, 250, 25))),
        ({"pick": "most-changes"}, [100, 103, 106, 108, 111, 114, 117, 119, 122, 125]),
    ],
)
def test_each_way_of_picking(twelve_seconds, fields, frames):
    assert runs(twelve_seconds, **fields) == [frames]


def test_a_short_clip_is_spread_over_from_where_the_face_comes(tmp_path):
    path = encode(tmp_path / "a.mp4", [BLANK] * 25 + talking(1, 1) * 48)
    assert runs(path, pick="first", samples=3) == [[36, 37, 38]]  # the first search that finds it
    assert runs(path, pick="equal-interval", samples=4) == [[36, 48, 60, 72]]


def test_bursts_are_consecutive_frames_and_each_is_a_sequence(twelve_seconds):
    bursts = spec(samples=3, burst=4)
    clip = read_clips(twelve_seconds, [bursts]).clips[bursts]
    np.testing.assert_allclose(clip.times[clip.units(4)] * 25, np.arange(4) + np.array([[0], [148], [296]]))


def test_a_sequence_is_one_face_and_repeats_frames_where_there_are_few():
    faces = np.array([0, 1, 0, 1, 0, 1, 0])
    clip = Clip(np.zeros(7), faces, np.zeros(7), np.zeros((7, 4)), np.zeros(7, int), 4)
    assert clip.units(8).tolist() == [[0, 0, 2, 2, 4, 4, 6, 6]]  # three frames are too few for the second face


def test_each_pick_is_the_same_alone_as_among_others(tmp_path):
    path = encode(tmp_path / "a.mp4", talking(1, 40))
    inputs = [spec(pick=pick, align=True) for pick in ("first", "equal-interval", "most-changes")] + [spec(burst=3)]
    together = read_clips(path, inputs).clips
    for one in inputs:
        assert np.array_equal(read_clips(path, [one]).clips[one].pixels, together[one].pixels)
        assert len(together[one].pixels) >= 5


@pytest.mark.parametrize(
    "fields", [{"pick": "first"}, {"pick": "equal-interval"}, {"pick": "most-changes"}, {"burst": 10}]
)
def test_awkward_files_give_a_sequence_of_each_face_that_has_enough_frames(samples, fields):
    expected = {"four_frames": 1, "one_frame": 0, "face_comes_late": 1, "blank_middle": 1, "two_faces": 2, "no_face": 0}
    for name, faces in expected.items():
        clip = read_clips(samples / f"awkward/{name}.mp4", [spec(**fields)]).clips[spec(**fields)]
        assert len(set(clip.faces[clip.units(10)[:, 0]])) == faces, name
