import cv2
import numpy as np
import pytest

from reelgate.components.video.crop import cut, filtered
from reelgate.components.video.flow import flow_picture, lucas_kanade

TEXTURE = cv2.normalize(
    cv2.GaussianBlur(np.random.default_rng(0).random((128, 128)), (0, 0), 3), None, 0, 255, cv2.NORM_MINMAX
).astype(np.float32)


@pytest.mark.parametrize("shift", [(0.4, 0), (-1.5, 2.25), (5, -3)])
def test_a_known_shift_is_recovered(shift):
    moved = cv2.warpAffine(TEXTURE, np.float32([[1, 0, shift[0]], [0, 1, shift[1]]]), (128, 128), flags=cv2.INTER_CUBIC)
    flow = lucas_kanade(TEXTURE, moved)[20:-20, 20:-20]
    assert np.median(np.linalg.norm(flow - shift, axis=-1)) < 0.15


def test_no_motion_and_no_texture_give_no_flow():
    assert np.abs(lucas_kanade(TEXTURE, TEXTURE)).max() < 1e-3
    assert not lucas_kanade(np.zeros((33, 33)), np.full((33, 33), 255)).any()


def test_the_picture_has_a_fixed_scale():
    flow = np.zeros((64, 64, 2), np.float32)
    flow[0, :2] = [(2, 0), (0, -400)]  # half of full scale, and far beyond it
    assert flow_picture(flow)[0, :3].tolist() == [[192, 128, 128], [128, 0, 255], [128, 128, 0]]


def test_a_crop_beyond_the_edge_is_not_stretched():
    frame = np.zeros((40, 40, 3), np.uint8)
    frame[10:20, 5:15] = 255
    rows, columns = np.nonzero(cut(frame, np.array([-20, 0, 20, 40]), 40)[..., 0])
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (10, 19, 25, 34)


def test_the_filters_sharpen_blur_and_switch_off():
    crop = cv2.cvtColor(TEXTURE[::4, ::4].astype(np.uint8), cv2.COLOR_GRAY2RGB)
    assert np.array_equal(filtered(crop, 0, 0), crop)
    assert filtered(crop, 0, 1).std() < crop.std() < filtered(crop, 1, 0).std()
