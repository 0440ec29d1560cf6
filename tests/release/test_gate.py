from dataclasses import replace
from math import nan

import numpy as np
import pytest

from benchmarks.gate import passes, simulate
from reelgate.components.evaluation.operating import OperatingPoint
from reelgate.components.release.evidence import Evidence
from reelgate.components.release.gate import decide
from reelgate.components.release.policy import GateSettings
from tests.helpers import scored

HIGH, LOW = np.linspace(0.6, 0.9, 20), np.linspace(0.1, 0.4, 20)
GOOD = scored(HIGH, LOW)


def judged(candidate=GOOD, production=None, policy=None, **more):
    rival = {"production": production, "against": "v1"} if production else {}
    evidence = Evidence(candidate, **{"recompressed": candidate, "seconds": [1.0], **rival, **more})
    return decide(evidence, policy or GateSettings())


def unmet(decision):
    return {rule.name: rule.outcome for rule in decision.rules if rule.outcome not in ("pass", "skipped")}


def test_a_good_first_model_passes_with_the_comparisons_skipped():
    decision = judged()
    rules = {rule.name: rule for rule in decision.rules}
    assert (decision.outcome, rules["no worse overall"].outcome) == ("pass", "skipped")
    shown = [
        (rules[name].value, rules[name].limit, rules[name].count) for name in ("better than chance", "false positives")
    ]
    assert shown == [(1, "> 0.5", 40), (0, "≤ 0.3", 20)]


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({"leaks": 1}, "no leak"),
        ({"withdrawn": "v2"}, "not withdrawn"),
        ({"failures": ["v1 cannot be loaded"]}, "sound"),
        ({"served_gap": 0.2}, "sound"),
        ({"served_gap": nan}, "sound"),
        ({"candidate": [replace(GOOD[0], score=nan, verdict="failed"), *GOOD[1:]]}, "sound"),
        ({"candidate": [replace(GOOD[0], score=nan), *GOOD[1:]]}, "sound"),
        ({"candidate": scored(HIGH, LOW, threshold=1)}, "sound"),
        ({"seconds": []}, "latency"),
        ({"seconds": [1, nan]}, "latency"),
        ({"seconds": [1, 61]}, "latency"),
        ({"recompressed": scored(LOW, LOW)}, "recompression"),
        ({"recompressed": scored([nan] * 20, [nan] * 20)}, "recompression"),
        ({"recompressed": []}, "recompression"),
        ({"candidate": scored(HIGH, LOW, threshold=0.15)}, "false positives"),
        ({"candidate": scored([*HIGH, *[nan] * 20], LOW)}, "abstentions"),
        ({"candidate": scored([*HIGH[:12], *LOW[:8] / 10], LOW), "production": GOOD}, "no worse overall"),
    ],
)
def test_each_rule_can_fail_a_model(change, rule):
    decision = judged(**change)
    assert (decision.outcome, unmet(decision)[rule]) == ("fail", "fail")


def test_neither_a_constant_model_nor_chance_passes():
    assert "same score" in judged(scored([0.3] * 20, [0.3] * 20)).reason
    assert unmet(judged(scored(LOW, LOW, threshold=0.35))) == {"better than chance": "fail"}


@pytest.mark.parametrize(
    ("table", "more"), [(scored(HIGH[:6], LOW[:6]), 8), (scored([], LOW), 10), (scored(HIGH, LOW[:9]), 1), ([], 20)]
)
def test_too_little_data_says_how_much_is_missing(table, more):
    decision = judged(table)
    assert (decision.outcome, decision.more) == ("insufficient", more)


def test_the_estimate_of_more_videos_is_about_right():
    """The same videos several times over, each time as new groups, keep the value and narrow the interval."""

    def grown(times):
        small = simulate(0.9, 0.88, 100, seed=1)
        tables = [
            [replace(row, id=f"{row.id} {n}", group=f"{row.group} {n}") for n in range(times) for row in table]
            for table in (small.candidate, small.production)
        ]
        return next(rule for rule in judged(*tables).rules if rule.name == "no worse overall")

    first = grown(1)
    assert first.outcome == "insufficient"
    times = 1 + first.more / 100
    assert (grown(int(times * 0.6) or 1).outcome, grown(int(times * 1.4) + 1).outcome) == ("insufficient", "pass")


def with_holdout(ours, theirs):
    return judged(GOOD + scored(*ours, "h", ""), GOOD + scored(*theirs, "h", ""), holdouts=["h"])


def test_a_slice_blocks_only_on_clear_harm():
    assert unmet(with_holdout((LOW, LOW), (HIGH, LOW))) == {"no worse on holdout h": "fail"}
    assert with_holdout(([0, 0, *HIGH[2:]], LOW), (HIGH, LOW)).outcome == "pass"  # 0.1 lower, but from two videos
    assert with_holdout((LOW[:3], HIGH[:3]), (HIGH[:3], LOW[:3])).outcome == "pass"


def test_a_set_of_one_class_is_judged_by_its_verdicts():
    assert "recall is -1.000" in with_holdout((LOW, []), (HIGH, [])).reason
    assert "specificity is -1.000" in with_holdout(([], HIGH), ([], LOW)).reason
    assert with_holdout((HIGH - 0.05, []), (HIGH, [])).outcome == "pass"


def test_a_gain_overall_does_not_hide_the_loss_of_a_method():
    common, rare = np.tile(HIGH, 5), np.tile(LOW, 5)
    ours = scored(common, rare) + scored(LOW[:10] / 10, [], method="Rare")
    theirs = scored(rare, rare) + scored(HIGH[:10], [], method="Rare")
    assert unmet(judged(ours, theirs)) == {"no worse on method rare": "fail"}


def test_a_model_of_real_videos_alone_is_judged_with_its_holdouts():
    assert judged(scored([], LOW) + scored(HIGH, [], "h"), holdouts=["h"]).outcome == "pass"


def test_the_ceiling_follows_the_operating_point():
    policy = GateSettings().at(OperatingPoint(false_positive_rate="2.5%"))
    assert policy.max_false_positive_rate == 0.05
    assert unmet(judged(scored(HIGH, [*LOW[2:], 0.55, 0.55]), policy=policy)) == {"false positives": "insufficient"}


def test_stored_evidence_gives_the_same_decision(tmp_path):
    (evidence := simulate(0.9, 0.85, 60, 0)).save(tmp_path)
    assert decide(Evidence.load(tmp_path), GateSettings()) == decide(evidence, GateSettings())


def test_worse_models_are_held_back_and_better_ones_let_through():
    """A small part of `python -m benchmarks gate`."""
    assert sum(passes(0.85, 0.9, size, seed) for size in (50, 200) for seed in range(10)) <= 1
    assert sum(passes(0.9, 0.85, 1000, seed) for seed in range(3)) == 3
