import json
from dataclasses import replace
from math import nan

import numpy as np
import pytest

from reelgate.components.evaluation.metrics import summarise
from reelgate.components.evaluation.operating_point import OperatingPoint
from reelgate.components.evaluation.scores import row_for
from reelgate.components.gate.decision import decide
from reelgate.components.gate.evidence import Evidence
from reelgate.components.gate.policy import GateSettings
from tests.helpers import scored, video
from tests.support.gate_simulation import CASES, Case, passes, simulate

HIGH, LOW = np.linspace(0.6, 0.9, 80), np.linspace(0.1, 0.4, 80)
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
    assert shown == [(1, "> 0.5", 160), (0, "≤ 0.3", 80)]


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
        ({"recompressed": scored([nan] * 80, [nan] * 80)}, "recompression"),
        ({"recompressed": []}, "recompression"),
        ({"candidate": scored(HIGH, LOW, threshold=0.15)}, "false positives"),
        ({"candidate": scored([*HIGH, *[nan] * 40], LOW)}, "abstentions"),
        ({"candidate": scored([nan] * 80, LOW)}, "sound"),
        ({"candidate": scored([0.9, *[0.45] * 499], LOW)}, "recall"),
        ({"candidate": scored(HIGH, LOW, threshold=0.75), "production": GOOD}, "no worse recall"),
        ({"candidate": scored(HIGH, LOW, threshold=0.35), "production": GOOD}, "no worse false positives"),
        ({"candidate": scored([*HIGH[:48], *LOW[:32] / 10], LOW), "production": GOOD}, "no worse overall"),
    ],
)
def test_each_rule_can_fail_a_model(change, rule):
    decision = judged(**change)
    assert (decision.outcome, unmet(decision)[rule]) == ("fail", "fail")


def test_neither_a_constant_model_nor_chance_passes():
    assert "same score" in judged(scored([0.3] * 80, [0.3] * 80)).reason
    assert unmet(judged(scored(LOW, LOW, threshold=0.35)))["better than chance"] == "fail"


@pytest.mark.parametrize(
    ("table", "more"), [(scored(HIGH[:6], LOW[:6]), 16), (scored([], LOW), 10), (scored(HIGH, LOW[:9]), 1), ([], 25)]
)
def test_too_little_data_says_how_much_is_missing(table, more):
    decision = judged(table)
    assert (decision.outcome, decision.more) == ("insufficient", more)


def test_the_estimate_of_more_videos_is_about_right():
    """The same videos several times over, each time as new groups, keep the value and narrow the interval."""

    def grown(times):
        small = simulate(Case(0.9, 0.88), 100, seed=1)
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
    assert (
        with_holdout(([0, 0, *HIGH[2:20]], LOW[:20]), (HIGH[:20], LOW[:20])).outcome == "pass"
    )  # 0.1 lower, but from two videos
    assert with_holdout((LOW[:3], HIGH[:3]), (HIGH[:3], LOW[:3])).outcome == "pass"


def test_a_set_of_one_class_is_judged_by_its_verdicts():
    assert "recall is -1.000" in with_holdout((LOW, []), (HIGH, [])).reason
    assert "specificity is -1.000" in with_holdout(([], HIGH), ([], LOW)).reason
    assert with_holdout((HIGH - 0.05, []), (HIGH, [])).outcome == "pass"


def test_a_gain_overall_does_not_hide_the_loss_of_a_method():
    common, rare = np.tile(HIGH, 2), np.tile(LOW, 2)
    ours = scored(common, rare) + scored(LOW[:10] / 10, [], method="Rare")
    theirs = scored(rare, rare) + scored(HIGH[:10], [], method="Rare")
    assert unmet(judged(ours, theirs)) == {"no worse on method rare": "fail"}


def test_a_model_of_real_videos_alone_is_judged_with_its_holdouts():
    assert judged(scored([], LOW) + scored(HIGH, [], "h"), holdouts=["h"]).outcome == "pass"


@pytest.mark.parametrize(("target", "ceiling"), [("2.5%", 0.175), (0.2, 0.4), (None, 0.3)])
def test_the_ceiling_follows_the_operating_point(target, ceiling):
    assert GateSettings().at(OperatingPoint(false_positive_rate=target)).ceiling == ceiling


def test_a_rate_that_is_clearly_over_twice_its_target_fails_even_under_the_ceiling():
    policy, table = (
        GateSettings().at(OperatingPoint(false_positive_rate="1%")),
        scored(HIGH, [*LOW[:76], *[0.55] * 4] * 5),
    )
    assert unmet(judged(table, policy=policy)) == {"operating point": "fail"}


def test_a_ceiling_is_open_while_its_interval_is_even_if_the_rate_is_under_it():
    reals = [*LOW[:24], *[0.55] * 6]
    assert unmet(judged(scored(HIGH, reals))) == {"false positives": "insufficient"}
    assert judged(scored(HIGH, reals * 4)).outcome == "pass"
    assert unmet(judged(scored([*HIGH[:27], nan, nan, nan], LOW[:30]))) == {"abstentions": "insufficient"}


def test_two_perfect_models_on_a_few_videos_prove_nothing_of_each_other():
    few, lenient = scored(HIGH[:12], LOW[:12]), GateSettings(max_abstentions=0.5)
    (rule,) = (rule for rule in judged(few, few, lenient).rules if rule.name == "no worse overall")
    assert rule.outcome == "insufficient"
    assert rule.interval == pytest.approx([-(1.645**2) / (12 + 1.645**2) / 2, 1.645**2 / (12 + 1.645**2) / 2], abs=1e-4)
    assert judged(GOOD, GOOD).outcome == "pass"


def test_an_abstention_on_a_fake_is_a_miss():
    table = scored([*HIGH[:60], *[nan] * 20], [*LOW[:70], *[nan] * 10])
    rules = {rule.name: rule for rule in judged(table, GOOD).rules}
    assert (rules["recall"].value, rules["no worse recall"].value, rules["false positives"].count) == (0.75, -0.25, 70)
    figures = summarise(table)
    assert (figures["rates"]["recall"]["value"], figures["methods"]["m"]["recall"], figures["auc"]) == (0.75, 0.75, 1)


@pytest.mark.parametrize("apart", [scored(LOW[:30], HIGH[:30], "reviewed", ""), scored([], [0] * 900, "portraits")])
def test_hard_uploads_and_easy_portraits_shift_no_figure_and_are_slices_of_their_own(apart):
    mixed = scored(HIGH - 0.25, LOW + 0.05, threshold=0.4)
    alone, beside = (judged(mixed + more, mixed + more, recompressed=mixed).rules for more in ([], apart))
    values = [{r.name: (r.value, r.interval) for r in rules if " on " not in r.name} for rules in (alone, beside)]
    assert values[0] == values[1]
    assert f"no worse on dataset {apart[0].dataset}" in [rule.name for rule in beside]


def test_small_losses_cannot_add_up():
    def with_errors(number):
        return scored([*[0] * number, *np.tile(HIGH, 10)[number:]], np.tile(LOW, 10))

    assert judged(with_errors(32), with_errors(24)).outcome == "pass"
    eroded = judged(with_errors(32), with_errors(24), best_version="v0", best=with_errors(0))
    assert (unmet(eroded), "v0's" in eroded.reason) == ({"no worse than the best": "fail"}, True)


def test_whole_parts_stay_on_one_side_but_their_recordings_count_one_by_one():
    def table(**fields):
        videos = [
            video(f"{label}{n}", label, f"dfdc:{n}\ndfdc:part", group="dfdc:0", footage=f"dfdc:{n}", **fields)
            for n in range(40)
            for label in ("real", "fake")
        ]
        return [row_for(v, v.label, 0.1 + 0.8 * v.fake, []) for v in videos]

    assert (judged(table(part="dfdc:part")).outcome, judged(table()).outcome) == ("pass", "insufficient")


def test_a_baseline_is_held_against_a_candidate_as_production_is_on_the_videos_that_it_has():
    def against(candidate, vendor, lacking=0):
        gone = {row.id for row in vendor[:lacking] + vendor[80 : 80 + lacking]}
        rows = [replace(row, verdict="missing", score=nan) if row.id in gone else row for row in vendor]
        return judged(candidate, baseline=rows, baseline_version="v2")

    middling = scored(HIGH - 0.2, LOW + 0.1)
    assert judged(middling).outcome == "pass"
    assert unmet(against(middling, GOOD, lacking=5))["baseline: no worse recall"] == "fail"
    better = against(GOOD, middling, lacking=10)
    assert (better.outcome, "on 140 shared test videos" in better.reason) == ("pass", True)
    assert unmet(against(GOOD, middling, lacking=41)) == {"baseline: coverage": "insufficient"}


def test_stored_evidence_gives_the_same_decision_and_that_of_format_1_opens(tmp_path):
    (evidence := simulate(CASES["worse_than_the_best"], 60, 0)).save(tmp_path)
    assert decide(Evidence.load(tmp_path), GateSettings()) == decide(evidence, GateSettings())
    (tmp_path / "best.csv").unlink()
    facts = json.loads((tmp_path / "evidence.json").read_text())
    del facts["best_version"]
    (tmp_path / "evidence.json").write_text(json.dumps(facts | {"format": 1}))
    assert Evidence.load(tmp_path) == replace(evidence, best=[], best_version=None)


def test_worse_models_are_held_back_and_better_ones_let_through():
    """A small part of `python -m benchmarks gate`."""
    for name in CASES.keys() - {"better"}:
        assert sum(passes(CASES[name], size, seed, 0.1) for size in (50, 200) for seed in range(15)) <= 1, name
    assert sum(passes(CASES["better"], 1000, seed, 0.1) for seed in range(5)) == 5
