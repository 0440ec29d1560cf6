import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import norm

from reelgate.components.inference.fusion import Scoring
from reelgate.components.training.calibration import calibrate, fit
from reelgate.components.training.face_table import FaceTable
from reelgate.components.training.grid import Point
from reelgate.components.training.selection import validation_figures
from reelgate.components.training.thresholds import Real, best_threshold, threshold_across, threshold_for


def test_fusion_by_hand():
    spatial, temporal = np.array([[0, 0, 0, 0], [1, 1, 0, 0]]), np.array([[1, 0, 0, 0], [0, 0, 0, 1]])
    mixed = Scoring({"s": 0.8, "t": 0.2}).raw({"s": spatial, "t": temporal})
    assert mixed == pytest.approx(expit([0.6, 0.8, 0, 0.2]).mean())
    for weight in (0.8, 0):
        alone = Scoring({"s": weight, "t": 1 - weight}).raw({"s": spatial, "t": temporal * np.nan})
        assert alone == pytest.approx(expit([1, 1, 0, 0]).mean())


def test_an_ensemble_mixes_members_of_any_shape_and_scale_and_drops_a_copy_of_noise():
    """Two independent unit normals at ±0.5 have log odds that add up, whatever each is multiplied by."""
    random = np.random.default_rng(0)
    fake = np.arange(4000) % 2 == 0
    first, second = random.normal(fake - 0.5, size=(2, 4000))
    blurred = first + 2 * random.normal(size=4000)
    members = {"a": (first / 10, 4), "b": (second * 3, 1), "c": (blurred, 1)}
    streams = {
        name: {(n, 0): np.outer([0, value], np.ones(components)) for n, value in enumerate(values)}
        for name, (values, components) in members.items()
    }
    table = FaceTable.of(fake, streams)
    scoring = calibrate(dict.fromkeys(members), table)
    assert scoring.weights == pytest.approx({"a": 0.5, "b": 0.5, "c": 0}, abs=0.07)
    assert np.abs(table.scores(scoring) - expit(first + second)).mean() < 0.02
    assert scoring.score({"b": streams["b"][0, 0]}) == pytest.approx(expit(second[0]), abs=0.03)


def test_a_given_lambda_mixes_the_calibrated_odds_of_streams_of_unlike_kinds():
    fake = np.arange(4000) % 2 == 0
    first, second = np.random.default_rng(0).normal(fake - 0.5, size=(2, 4000))
    streams = {
        name: {(n, 0): np.outer([0, value], np.ones(components)) for n, value in enumerate(values)}
        for name, (values, components) in {"spatial": (5 * first, 1), "temporal": (second / 10, 4)}.items()
    }
    table = FaceTable.of(fake, streams)
    raw = calibrate({"spatial": 0.8, "temporal": 0.2}, table).raw(table.means)
    assert np.abs(raw - expit(0.8 * first + 0.2 * second)).mean() < 0.01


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


@pytest.mark.parametrize(("reals", "rate"), [(10, 0.1), (10, 0.05), (59, 0.05), (400, 0.01)])
def test_the_threshold_meets_its_target_on_new_videos(reals, rate):
    random = np.random.default_rng(0)
    rates = [norm.sf(logit(threshold_for(expit(random.normal(size=reals)), rate))) for _ in range(1000)]
    assert np.mean(rates) == pytest.approx(rate, rel=0.12)


def test_one_odd_video_among_ten_does_not_set_the_threshold():
    """Their log odds have the mean 0.6 and the deviation 2, and t is 1.383."""
    odds = np.array([-1, -1, 1, 1, 0, 0, 0, 0, 0, 6])
    assert logit(threshold_for(expit(odds), 0.1)) == pytest.approx(0.6 + 1.383 * (36.4 / 9 * 1.1) ** 0.5, abs=1e-3)


@given(st.lists(st.floats(0, 1), min_size=30, max_size=90), st.floats(0.1, 0.999))
def test_with_enough_real_videos_no_more_are_flagged_than_the_target(reals, rate):
    assert np.mean(np.array(reals) >= threshold_for(np.array(reals), rate)) <= rate


@pytest.mark.parametrize(
    ("number", "source"), [(4, ("ff", False)), (8, ("other", True)), (4, ("portraits", True, "h264"))]
)
def test_many_easy_stills_do_not_pull_the_threshold_below_that_of_a_few_from_another_source(number, source):
    few = np.linspace(0.3, 0.6, number)
    reals = [Real(score, "portraits", True) for score in np.linspace(0.01, 0.1, 500)]
    assert threshold_across(reals + [Real(score, *source) for score in few], 0.1) == threshold_for(few, 0.1) > 0.55


def test_selection_does_not_reward_abstaining():
    """Of 3 × 3 pairs, the scored ones win 4, and the real video without a score ties with 2 fakes."""
    odds = {0: -1, 1: -2, 3: 1, 4: 2}
    table = FaceTable.of([False] * 3 + [True] * 3, {"s": {(n, 0): np.array([[0], [v]]) for n, v in odds.items()}})
    assert validation_figures(Point("d", {}, {}, {}, {"s": 1}), table)["auc"] == pytest.approx(5 / 9)
