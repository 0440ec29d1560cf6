import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from reelgate.components.inference.fusion import fuse
from reelgate.components.training.calibration import best_threshold, fit


def test_fusion_by_hand():
    spatial, temporal = np.array([[0, 0, 0, 0], [1, 1, 0, 0]]), np.array([[1, 0, 0, 0], [0, 0, 0, 1]])
    assert fuse(np.stack([spatial, temporal]), [0.8, 0.2]) == pytest.approx(expit([0.6, 0.8, 0, 0.2]).mean())
    for weights in ([0.8, 0.2], [0, 1]):
        assert fuse(np.stack([spatial, temporal * np.nan]), weights) == pytest.approx(expit([1, 1, 0, 0]).mean())


def test_the_true_odds_are_recovered_whatever_the_share_of_fakes():
    """For unit normals at ±0.5 the log odds at x are x itself."""
    random = np.random.default_rng(0)
    fake = random.random(20000) < 0.8
    calibration = fit(fake, expit(random.normal(fake - 0.5) / 10 + 0.2))
    assert calibration(expit(np.array([-1, 0, 2]) / 10 + 0.2)) == pytest.approx(expit([-1, 0, 2]), abs=0.02)


@given(st.lists(st.floats(0.3, 0.7), min_size=2, max_size=12))
def test_the_map_always_rises(raw):
    calibration = fit(np.arange(len(raw)) % 2 == 0, np.array(raw))
    assert calibration.slope > 0
    assert 0 < calibration(np.mean(raw)) < 1


def test_the_threshold_by_hand():
    fake = np.array([False, False, False, True, False, True, True])
    assert best_threshold(fake, np.array([0.1, 0.15, 0.2, 0.3, 0.35, 0.36, 0.9])) == pytest.approx(0.25)
    assert best_threshold(np.array([False, True]), np.array([0.2, 0.9])) == 0.5
