import numpy as np
import pytest
from scipy.signal import lfilter

from reelgate.components.evaluation.segments import segment_match
from reelgate.components.inference.stretches import allowance, standing_out


def real(random, seconds, level=-1.0, spread=0.6):
    """A score for each second, in which each keeps 0.4 of the one before."""
    return level + spread * lfilter([np.sqrt(1 - 0.4**2)], [1, -0.4], random.standard_normal(seconds + 20))[20:]


def stretches(odds, spread=0.6):
    return standing_out(np.arange(len(odds), dtype=float), odds, 0.0, spread, len(odds))


@pytest.mark.parametrize(("seconds", "trials"), [(6, 400), (120, 200), (3600, 60)])
def test_a_real_face_just_under_the_threshold_rarely_has_a_stretch_at_any_length(seconds, trials):
    random = np.random.default_rng(seconds)
    assert np.mean([bool(stretches(real(random, seconds, -0.2))) for _ in range(trials)]) <= 0.07


def test_a_model_that_underrates_a_long_videos_spread_is_corrected_by_the_video():
    random = np.random.default_rng(0)
    assert np.mean([bool(stretches(real(random, 600, spread=1.5), spread=0.3)) for _ in range(60)]) <= 0.15


@pytest.mark.parametrize(("seconds", "start", "length"), [(600, 311, 5), (600, 60, 30), (60, 10, 40), (7, 4, 3)])
def test_a_forged_stretch_is_found_and_placed_however_much_of_the_video_it_is(seconds, start, length):
    odds = real(np.random.default_rng(1), seconds)
    odds[start : start + length] += 3.5
    (found,) = stretches(odds)
    assert (found.start, found.end) == pytest.approx((start, start + length - 1), abs=1.5)


def test_a_stretch_that_stands_out_but_would_pass_as_a_clip_is_no_forgery():
    odds = real(np.random.default_rng(1), 60, level=-6)
    odds[20:30] += 4
    assert not stretches(odds)


def test_the_allowance_keeps_the_rate_of_one_face_for_the_highest_of_many():
    highest = 1.5 * np.random.default_rng(0).standard_normal((20_000, 50)).max(axis=1)
    assert np.mean(highest - allowance(50, 1.5) > 1.5 * 1.2816) == pytest.approx(0.1, abs=0.01)
    assert allowance(1, 1.5) == pytest.approx(0)


def test_segments_against_periods_by_hand():
    match = segment_match([[(2, 4), (8, 9)], [(0, 1)]], [[[3, 5], [4, 6]], []])
    assert match == {"videos": 2, "periods": 3, "found": 1, "overlap": pytest.approx((1 / 5 + 0) / 2)}
