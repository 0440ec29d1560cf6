import csv
from math import nan

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from reelgate.components.evaluation.metrics import auc_interval, summarise
from reelgate.components.evaluation.report import write_report
from reelgate.components.evaluation.scores import Score, export_scores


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
    copied = auc_interval(fake.repeat(8), scores.repeat(8), np.arange(60).repeat(8))
    np.testing.assert_allclose(copied, reference, atol=0.025)


def test_users_text_stays_text_and_a_leak_marks_the_figures(tmp_path):
    rows = [Score("/<b>.mp4", "d", "x", "fake", "=cmd()", "@g", "fake", 0.9), *ROWS]
    export_scores(tmp_path / "a.csv", rows)
    first, *_, last = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (first["method"], first["group"], last["score"]) == ("'=cmd()", "'@g", "")
    write_report(tmp_path / "a.html", "t", rows, summarise(rows) | {"threshold": 0.5, "accepted": ["leak", "shortcut"]})
    page = (tmp_path / "a.html").read_text()
    assert "&lt;b&gt;.mp4" in page
    assert page.count("†") > 8
    assert "A shortcut was accepted" in page
