import csv
from dataclasses import replace
from math import nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from reelgate.components.evaluation.comparison import auc_gain
from reelgate.components.evaluation.metrics import Columns, calibration_error, summarise
from reelgate.components.evaluation.ranking import auc_of
from reelgate.components.evaluation.report import make_report
from reelgate.components.evaluation.scores import Score, export_scores, row_for
from tests.helpers import video


def table(*rows):
    return [
        Score(
            f"/{n}.mp4",
            "d",
            str(n),
            label,
            "swap" * (label == "fake"),
            f"g{n}",
            "abstain" if np.isnan(score) else "fake" if score >= 0.5 else "real",
            score,
        )
        for n, (label, score) in enumerate(rows)
    ]


ROWS = table(("fake", 0.9), ("fake", 0.6), ("fake", 0.3), ("real", 0.7), ("real", 0.2), ("real", nan))


def test_figures_by_hand():
    figures = summarise(ROWS)
    assert figures["auc"] == pytest.approx(4 / 6)
    assert figures["confusion"] == {"tp": 2, "fp": 1, "fn": 1, "tn": 1}
    assert {name: rate["value"] for name, rate in figures["rates"].items()} == pytest.approx(
        {"accuracy": 3 / 5, "precision": 2 / 3, "recall": 2 / 3, "specificity": 1 / 2, "f1": 2 / 3}
        | {"false_positive_rate": 1 / 2}
    )
    assert (figures["videos"], figures["abstained"], figures["equal_error_rate"]) == (5, 1, 0.5)


def test_one_class_or_none_has_no_auc():
    assert summarise(ROWS[:3])["auc"] is None
    assert summarise(ROWS[5:])["videos"] == 0


def test_a_perfect_result_on_few_videos_keeps_its_doubt():
    figures = summarise(table(*[("fake", 0.9), ("real", 0.1)] * 3))
    assert figures["auc_interval"][0] < 0.7
    assert figures["rates"]["recall"]["interval"] == pytest.approx([0.4385, 1], abs=1e-4)  # Wilson, 3 of 3


def test_the_interval_is_that_of_resampling_groups():
    """Eight copies of each video add nothing, and a plain bootstrap of the originals is the reference."""
    random = np.random.default_rng(0)
    fake = np.arange(60) % 2 == 0
    scores = random.normal(fake * 1.0)
    draws = random.integers(60, size=(600, 60))
    reference = np.percentile([roc_auc_score(fake[rows], scores[rows]) for rows in draws], [2.5, 97.5])
    rows = table(*zip(np.where(fake, "fake", "real"), scores, strict=True))
    copied = Columns.of([replace(row, id=f"{row.id}.{n}") for row in rows for n in range(8)]).auc()["auc_interval"]
    np.testing.assert_allclose(copied, reference, atol=0.025)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 3)), min_size=4, max_size=30))
def test_the_auc_is_scikit_learns_with_ties_and_weights(rows):
    scores, counts = np.array(rows).T
    fake = np.arange(len(rows)) % 2 == 0
    assert auc_of(fake, scores)(counts) == pytest.approx(roc_auc_score(fake, scores, sample_weight=counts))


def test_only_videos_of_one_fold_are_compared_and_repeats_add_no_certainty():
    # The first fold wins its one pair, and the second one of its two.
    rows = table(("fake", 0.2), ("real", 0.1), ("fake", 0.8), ("real", 0.7), ("real", 0.9))
    once = summarise(rows, [0, 0, 1, 1, 1])
    twice = summarise(rows * 2, [0, 0, 1, 1, 1, 2, 2, 3, 3, 3])
    assert once["auc"] == pytest.approx(2 / 3)
    assert [twice[name] for name in ("auc_interval", "videos", "rates")] == [once["auc_interval"], 5, once["rates"]]


def test_the_calibration_error_by_hand():
    # Ten videos at 0.2, of which one is fake, and ten at 0.6, of which nine are.
    fake = np.array([1] + [0] * 10 + [1] * 9, bool)
    assert calibration_error(fake, np.repeat([0.2, 0.6], 10)) == pytest.approx((0.1 + 0.3) / 2)


def test_recall_at_a_false_positive_rate_needs_enough_real_videos():
    # Three of the 60 reals may be flagged, so a fake has to beat the fourth highest, at 0.56.
    rows = table(*[("fake", score) for score in (0.9, 0.565, 0.56, 0.1)], *[("real", n / 100) for n in range(60)])
    assert {name: at["recall"] for name, at in summarise(rows)["recall_at"].items()} == {"1%": None, "5%": 0.5}
    assert summarise(rows[:-1])["recall_at"]["5%"]["recall"] is None


def test_methods_are_told_apart_by_whether_the_model_trained_on_them():
    def novelty(method, dataset="d", trained=("swap", "unnamed in d")):
        return row_for(video("a", "fake", method=method, dataset=dataset), "abstain", None, trained).novelty

    assert [novelty("Swap"), novelty(""), novelty("new")] == ["seen", "seen", "unseen"]
    assert [novelty("", "other"), novelty("swap", trained=None)] == ["unknown"] * 2
    rows = [
        replace(row, novelty=kind) for row, kind in zip(ROWS, ["seen", "unseen", "unseen", "", "", ""], strict=True)
    ]
    found = summarise(rows)["novelty"]
    assert {kind: (part["auc"], part["recall"]) for kind, part in found.items()} == {
        "seen": (1, 1),
        "unseen": (0.5, 0.5),
    }


def test_a_paired_gain_is_sure_where_separate_intervals_overlap():
    random = np.random.default_rng(0)
    fake = np.arange(100) % 2 == 0
    labels, noise = np.where(fake, "fake", "real"), random.normal(size=100)
    better, worse = (Columns.of(table(*zip(labels, noise + gap * fake, strict=True))) for gap in (1.2, 1))
    gain = auc_gain(better, worse)
    assert gain.value == pytest.approx(roc_auc_score(fake, better.score) - roc_auc_score(fake, worse.score))
    assert gain.interval()[0] > 0
    assert better.auc()["auc_interval"][0] < worse.auc()["auc"]


def test_a_gain_that_the_folds_disagree_on_is_not_sure():
    """The rival is as good in two folds and useless in the third, as after one unlucky training."""
    good, useless = [("fake", 0.9), ("real", 0.1)] * 20, [("fake", 0.5), ("real", 0.5)] * 20
    ours, theirs = (Columns.of(table(*good, *good, *last), [0] * 40 + [1] * 40 + [2] * 40) for last in (good, useless))
    gain = auc_gain(ours, theirs)
    assert gain.resamples.min() > 0
    assert gain.interval() == pytest.approx([(1 - 4.3027) / 6, (1 + 4.3027) / 6], abs=1e-4)  # Student's t, 2 degrees


def test_users_text_stays_text_and_a_leak_marks_the_figures(tmp_path):
    rows = [Score("/<b>.mp4", "d", "x", "fake", "=cmd()", "@g", "fake", 0.9), *ROWS]
    export_scores(tmp_path / "a.csv", rows)
    first, *_, last = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (first["method"], first["group"], last["score"]) == ("'=cmd()", "'@g", "")
    page = make_report("t", rows, summarise(rows) | {"slices": {}, "threshold": 0.5, "accepted": ["leak", "shortcut"]})
    assert "&lt;b&gt;.mp4" in page
    assert page.count("†") > 8
    assert "A shortcut was accepted" in page
