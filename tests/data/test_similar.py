import cv2
import numpy as np

from reelgate.components.data.near_duplicates import same_footage
from reelgate.components.video.decode import open_source
from reelgate.components.video.fingerprint import fingerprint
from tests.helpers import encode, talking


def clusters(paths):
    return same_footage(np.stack([fingerprint(open_source(path)) for path in paths])).tolist()


def test_a_re_encoded_resized_or_shortened_copy_is_the_same_footage(tmp_path):
    frames = talking(0, 40)
    small = [cv2.resize(frame, (96, 72), interpolation=cv2.INTER_AREA) for frame in frames]
    paths = [
        encode(tmp_path / "a.mp4", frames),
        encode(tmp_path / "b.avi", small, "mpeg4"),
        encode(tmp_path / "c.mp4", frames[:30], options={"crf": "38"}),
        encode(tmp_path / "other.mp4", talking(1, 40)),
    ]
    a, b, c, other = clusters(paths)
    assert a == b == c != other


def test_black_bars_and_a_shared_opening_do_not_join_videos(tmp_path):
    opening = [np.zeros((160, 160, 3), np.uint8)] * 2 + talking(9, 2)
    paths = [
        encode(tmp_path / f"{n}.mp4", [np.pad(f, ((0, 0), (160, 160), (0, 0))) for f in opening + talking(n, 30)])
        for n in range(4)
    ]
    assert len(set(clusters(paths))) == 4


def test_planted_copies_among_many():
    random = np.random.default_rng(0)
    originals = random.normal(128, 40, (4000, 3, 24, 24))
    copies = originals[:500] + random.normal(0, 10, (500, 3, 24, 24))
    found = same_footage(np.concatenate([originals, copies, np.zeros((5, 3, 24, 24))]).clip(0, 255).astype(np.uint8))
    assert np.array_equal(found[:500], found[4000:4500])
    assert len(set(found)) == 4005


def test_uadfv_pairs_up_by_footage_alone(samples):
    found = clusters(sorted((samples / "uadfv/real").iterdir()) + sorted((samples / "uadfv/fake").iterdir()))
    assert found[:20] == found[20:]
    assert len(set(found)) == 20
