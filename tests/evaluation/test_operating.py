import csv
import json

import numpy as np
import pytest
from scipy import stats

from reelgate.components.evaluation.drift import compare
from reelgate.components.evaluation.observations import Observation
from reelgate.components.evaluation.operating_point import in_practice
from reelgate.components.evaluation.scores import export_scores
from reelgate.components.evaluation.slices import slices
from tests.helpers import scored


def test_precision_and_false_flags_by_hand():
    rates = {
        "recall": {"value": 0.9, "interval": [0.8, 1]},
        "false_positive_rate": {"value": 0.05, "interval": [0, 0.1]},
    }
    found = in_practice(rates, 0.01)
    assert (found["false_flags"], found["missed_fakes"]) == pytest.approx((495, 10))
    assert [found["precision"], *found["precision_interval"]] == pytest.approx([90 / 585, 80 / 1070, 1])
    assert found["missed_fakes_interval"] == pytest.approx([0, 20])
    assert in_practice({"recall": rates["recall"]}, 0.01)["precision"] is None


def test_slices(tmp_path):
    def extra(label, number):
        cells = {"light": "dim" if number < 10 else "=bright", "age": str(20 + number), "note": f"{label} {number}"}
        return json.dumps(cells | ({"take": ["1", "1.0", "2"][number % 3]} if number else {}))

    table = scored([0.2] * 5 + [0.9] * 15, [0.3] * 20, extra=extra)
    found = slices(table)
    assert {name: list(values) for name, values in found.items()} == {
        "age": ["20 to 24", "25 to 29", "30 to 34", "35 to 39"],
        "light": ["=bright", "dim"],
        "take": ["1", "2", "(empty)"],
    }
    assert [(part["fake"], part["auc"], part["recall"]) for part in found["light"].values()] == [
        (10, 1, 1),
        (10, 0.5, 0.5),
    ]
    export_scores(tmp_path / "scores.csv", table)
    assert list(csv.DictReader((tmp_path / "scores.csv").read_text().splitlines()))[-1]["extra.light"] == "'=bright"


@pytest.mark.parametrize(
    ("cells", "in_order"),
    [
        (["720.5", "1,080", "96"], ["96", "720.5", "1,080"]),
        (["720,5", "1.080", "96"], ["96", "720,5", "1.080"]),
        (["720,5", "1 080", "9.6e1"], ["1 080", "720,5", "9.6e1"]),  # two decimal signs, so words
        (["12.125", "3.500"], ["3.500", "12.125"]),
        (["100", "1,080", "96"], ["1,080", "100", "96"]),  # first or last, so words
    ],
)
def test_numbers_in_a_slice_are_read_as_the_whole_column_suggests(cells, in_order):
    table = scored([0.9] * 6, [0.1] * 6, extra=lambda _, number: json.dumps({"height": cells[number % len(cells)]}))
    assert list(slices(table)["height"]) == in_order


def videos(random, number, share, **changes):
    rows = []
    for fake in random.random(number) < share:
        score = random.beta(*((5, 2) if fake else (2, 5)))
        facts = {"codec": "h264", "short_side": 720, "seconds": random.gamma(4), "frame_rate": 30, "bit_rate": 1e6}
        row = {
            "id": "",
            "label": "fake" if fake else "real",
            "verdict": "fake" if score > 0.5 else "real",
            "score": score,
        }
        rows.append(row | facts | {"face_size": random.normal(150, 30)} | changes)
    return rows


def shifts(live, share=0.01, seed=0):
    validation = [Observation(**row) for row in videos(np.random.default_rng(seed), 200, 0.5)]
    return {shift.measure: shift for shift in compare(validation, live, share)}, validation


def test_traffic_with_few_fakes_is_no_drift():
    random = np.random.default_rng(1000)
    alarms = [any(s.drifted for s in shifts(videos(random, 500, 0.01), seed=seed)[0].values()) for seed in range(50)]
    assert sum(alarms) <= 1


@pytest.mark.parametrize(
    ("share", "changes", "measures"),
    [
        (0.6, {}, {"scores", "flag rate"}),
        (0.01, {"short_side": 360}, {"picture size"}),
        (0.01, {"codec": "av1"}, {"share of av1"}),
        (0.01, {"verdict": "abstain", "score": None}, {"abstentions"}),
    ],
)
def test_drift_names_what_has_moved(share, changes, measures):
    found = shifts(videos(np.random.default_rng(7), 300, share, **changes))[0]
    assert {name for name, shift in found.items() if shift.drifted} == measures


def test_with_equal_weights_the_distance_is_scipys():
    validation = [Observation(**row) for row in videos(np.random.default_rng(0), 80, 0)]
    live = videos(np.random.default_rng(1), 90, 0.3)
    ours = next(shift for shift in compare(validation, live, 0.01) if shift.measure == "scores")
    theirs = stats.ks_2samp([row.score for row in validation], [row["score"] for row in live])
    assert ours.distance == pytest.approx(theirs.statistic)
