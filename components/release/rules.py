"""The gate's rules. Each is arithmetic on the evidence."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reelgate.components.common.errors import count
from reelgate.components.common.pages import figure
from reelgate.components.evaluation.comparison import auc_gain, rate_gain
from reelgate.components.evaluation.metrics import Columns
from reelgate.components.evaluation.scores import Score
from reelgate.components.release.evidence import Evidence
from reelgate.components.release.policy import UNTARGETED_CEILING, GateSettings

NEAR_CHANCE = 0.1  # an AUC this close to the limit is not worth more test videos
SERVED_GAP = 0.01
LEAST_SLICE = 5  # groups. Resampling fewer shows too little doubt
MOST_GROWTH = 100  # of the test set: a value right at its limit would take for ever to settle


@dataclass(frozen=True)
class Rule:
    name: str
    outcome: str  # pass, fail, insufficient or skipped
    says: str
    value: float | None = None
    limit: str = ""
    count: int = 0  # of videos
    interval: list[float] | None = None
    more: int | None = None  # about how many more videos would settle it


def apply_rules(evidence: Evidence, policy: GateSettings) -> Iterator[Rule]:
    main = Columns.of(evidence.main)
    yield _sound(evidence, main)
    yield _no_leak(evidence)
    if evidence.withdrawn:
        yield Rule("not withdrawn", "fail", f"this model was withdrawn, as {evidence.withdrawn}")
    yield (enough := _enough(evidence, main, policy))
    if all(main.sizes):
        # On too few videos an interval is not to be trusted either way.
        for rule in _on_the_test_set(evidence, main, policy):
            unsure = enough.outcome != "pass" and rule.outcome in ("pass", "fail")
            yield replace(rule, outcome="insufficient") if unsure else rule
    if evidence.main:
        yield _abstentions(evidence.main, policy)
        yield _latency(evidence.seconds, policy)
    yield from _slices(evidence, policy)


def _on_the_test_set(evidence: Evidence, main: Columns, policy: GateSettings) -> Iterator[Rule]:
    yield _no_worse(evidence, main, policy)
    yield _better_than_chance(main, policy)
    measured, limit = main.rate("false_positive_rate"), policy.max_false_positive_rate or UNTARGETED_CEILING
    value, interval = measured.values()
    yield _ceiling("false positives", "its false-positive rate", value, interval, limit, main.sizes[1], len(main.id))
    yield _recompression(evidence, main, policy)


def _sound(evidence: Evidence, main: Columns) -> Rule:
    faults = [*evidence.failures]
    if broken := [row for row in evidence.candidate + evidence.recompressed if row.failed]:
        faults.append(f"its score is not a number for {count(len(broken), 'video')}")
    if min(main.sizes) > 1 and np.ptp(main.score) < 1e-9:
        faults.append("it gives every video the same score")
    elif min(main.sizes) >= LEAST_SLICE and len(set(main.called)) == 1:
        faults.append(f"it calls every video {'fake' if main.called[0] else 'real'}")
    if not evidence.served_gap <= SERVED_GAP:
        faults.append(f"its scores from files differ from those of its test by {evidence.served_gap:.3f}")
    says = "; ".join(faults) or "every measurement was taken, and the scores vary"
    return Rule("sound", "fail" if faults else "pass", says, len(faults), "0 faults", len(evidence.candidate))


def _no_leak(evidence: Evidence) -> Rule:
    says = "a leak was accepted, so its test figures prove nothing" if evidence.leaks else "its audit found no leak"
    return Rule("no leak", "fail" if evidence.leaks else "pass", says, evidence.leaks, "0", len(evidence.candidate))


def _enough(evidence: Evidence, main: Columns, policy: GateSettings) -> Rule:
    (fakes, reals), groups = main.sizes, len(set(main.group))
    where = f"the test videos that are new to {evidence.against} as well are" if evidence.against else "the test has"
    needs = f"{policy.min_videos} of each class in {policy.min_groups} groups"
    says = f"{where} {reals} real and {fakes} fake in {count(groups, 'group')}, and the gate needs {needs}"
    more = max(
        sum(max(0, policy.min_videos - size) for size in main.sizes),
        math.ceil((policy.min_groups - groups) * max(1, (fakes + reals) / max(groups, 1))),
    )
    outcome = "insufficient" if more > 0 else "pass"
    return Rule("enough data", outcome, says, groups, needs, fakes + reals, more=more if more > 0 else None)


def _better_than_chance(main: Columns, policy: GateSettings) -> Rule:
    (value, interval), limit = main.auc().values(), policy.min_auc
    outcome = "pass" if interval[0] > limit else "fail" if value < limit + NEAR_CHANCE else "insufficient"
    says = f"its test AUC of {figure(value, interval)} is {'' if outcome == 'pass' else 'not '}clearly above {limit:g}"
    more = _more(len(main.id), value - interval[0], value - limit) if outcome == "insufficient" else None
    return Rule("better than chance", outcome, says, value, f"> {limit:g}", len(main.id), interval, more)


def _no_worse(evidence: Evidence, main: Columns, policy: GateSettings) -> Rule:
    """The burden is on the candidate: the whole interval has to lie above minus the margin."""
    name, limit, theirs = "no worse overall", -policy.auc_margin, _same_rows(evidence.production, evidence.main)
    if not evidence.against:
        return Rule(name, "skipped", "there is no other model in production")
    shared = len(set(main.id) & set(theirs.id))
    if shared < len(set(main.id)) / 2 or not (gain := auc_gain(main, theirs)):
        return Rule(name, "insufficient", f"{evidence.against} scores too few of the test videos", count=shared)
    value, (low, high) = gain.value, gain.interval()
    says = f"on {count(shared, 'shared test video')} its AUC is {value:+.3f} ({low:+.2f} to {high:+.2f}) from "
    says += f"{evidence.against}'s, and may be {policy.auc_margin:g} lower"
    outcome = "pass" if low >= limit - 1e-9 else "fail" if high < 0 and value < limit else "insufficient"
    more = _more(shared, value - low, value - limit) if value > limit else _more(shared, high - value, -value)
    return Rule(
        name, outcome, says, value, f"≥ {limit:g}", shared, [low, high], more if outcome == "insufficient" else None
    )


def _ceiling(name: str, what: str, value: float, interval: list[float], limit: float, size: int, total: int) -> Rule:
    outcome = "pass" if value <= limit + 1e-9 else "fail" if interval[0] > limit else "insufficient"
    says = f"{what} of {figure(value, interval)} is {'within' if outcome == 'pass' else 'above'} {limit:g}"
    more = _more(total, value - interval[0], value - limit) if outcome == "insufficient" else None
    return Rule(name, outcome, says, value, f"≤ {limit:g}", size, interval, more)


def _abstentions(table: Sequence[Score], policy: GateSettings) -> Rule:
    declined = [replace(row, label="fake", score=0, verdict="fake" if row.abstained else "real") for row in table]
    value, interval = Columns.of(declined).rate("recall").values()
    size = len(table)
    return _ceiling("abstentions", "its share of abstentions", value, interval, policy.max_abstentions, size, size)


def _latency(seconds: Sequence[float], policy: GateSettings) -> Rule:
    limit = f"≤ {policy.max_seconds:g} s"
    if not seconds or not all(map(math.isfinite, seconds)):
        return Rule("latency", "fail", "its latency could not be measured", limit=limit)
    outcome = "pass" if max(seconds) <= policy.max_seconds else "fail"
    says = f"the slowest of {count(len(seconds), 'video')} took {max(seconds):.1f} s of {policy.max_seconds:g}"
    return Rule("latency", outcome, says, max(seconds), limit, len(seconds))


def _recompression(evidence: Evidence, main: Columns, policy: GateSettings) -> Rule:
    name, limit, damaged = "recompression", policy.max_recompression_loss, Columns.of(evidence.recompressed)
    size = len(damaged.id)
    if size < len(evidence.recompressed) / 2 or not (loss := auc_gain(main, damaged)):
        return Rule(name, "fail", "it scores too few videos once they are recompressed", None, f"≤ {limit:g}", size)
    what = f"its AUC loss at CRF {policy.recompression_crf}"
    return _ceiling(name, what, loss.value, loss.interval(), limit, size, size)


def _slices(evidence: Evidence, policy: GateSettings) -> Iterator[Rule]:
    """The burden is on the gate: only clear harm blocks, with the chance of error shared among the slices."""
    rows = evidence.candidate if evidence.against else []
    parts = {f"holdout {name}": [row for row in rows if row.dataset == name] for name in evidence.holdouts if rows}
    for method in sorted({row.method.lower() for row in rows if row.label == "fake"} - {""}):
        fakes = [row for row in rows if row.label == "fake" and row.method.lower() == method]
        sources = {row.dataset for row in fakes}
        reals = [row for row in rows if row.label == "real" and row.dataset in sources]
        parts[f"method {method}"] = fakes + reals
    for name, part in parts.items():
        ours, theirs = Columns.of(part), _same_rows(evidence.production, part)
        yield _slice(f"no worse on {name}", ours[np.isin(ours.id, theirs.id)], theirs, policy, 0.05 / len(parts))


def _slice(name: str, ours: Columns, theirs: Columns, policy: GateSettings, error: float) -> Rule:
    fakes, reals = (len(set(ours.group[kind])) >= LEAST_SLICE for kind in (ours.fake, ~ours.fake))
    if fakes and reals:
        measure, margin, gain = "AUC", policy.auc_margin, auc_gain(ours, theirs)
    elif fakes or reals:
        ours = ours[ours.fake == fakes]
        measure, margin, gain = "recall" if fakes else "specificity", policy.rate_margin, rate_gain(ours, theirs)
    else:
        return Rule(name, "skipped", f"it has under {LEAST_SLICE} groups that both models score", count=len(ours.id))
    assert gain
    low, high = gain.interval(error)
    says = f"{name.removeprefix('no worse ')} its {measure} is {gain.value:+.3f} ({low:+.2f} to {high:+.2f}) "
    says += f"from production's, and must not be clearly over {margin:g} lower"
    outcome = "fail" if high < -margin else "pass"
    return Rule(name, outcome, says, gain.value, f"{measure} ≥ {-margin:g}", len(ours.id), [low, high])


def _same_rows(table: Sequence[Score], like: Sequence[Score]) -> Columns:
    wanted = {(row.dataset, row.id) for row in like}
    return Columns.of([row for row in table if (row.dataset, row.id) in wanted])


def _more(videos: int, reach: float, distance: float) -> int:
    """An interval shrinks with the root of the number of videos. This supposes that the value stays where it is."""
    growth = min((reach / max(distance, 1e-9)) ** 2, MOST_GROWTH)
    return int(float(f"{max(1, math.ceil(videos * (growth - 1))):.2g}"))
