"""Apply the gate's rules, of which those on a candidate by itself are here. Each is arithmetic on the evidence."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from reelgate.components.common import plugins
from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.pages import figure
from reelgate.components.evaluation.comparison import auc_gain, flagged
from reelgate.components.evaluation.metrics import Columns
from reelgate.components.evaluation.proportions import Estimate, share
from reelgate.components.evaluation.scores import Score
from reelgate.components.gate.evidence import Evidence
from reelgate.components.gate.policy import GateSettings
from reelgate.components.gate.regression_rules import LEAST_SLICE, against_production
from reelgate.components.gate.rule import ERROR, OUTCOMES, Rule, bounded, more_videos, unsure_unless
from reelgate.components.gate.sample_size import shortfall

NEAR_CHANCE = 0.1  # an AUC this close to the limit is not worth more test videos
SERVED_GAP = 0.01


def apply_rules(evidence: Evidence, policy: GateSettings) -> Iterator[Rule]:
    """Those of entry_points.txt, and then those of plug-ins. One that breaks ends the run with no decision."""
    known = plugins.by_name(plugins.RULES)
    if absent := next((name for name in policy.rules if name.lower() not in known), None):
        raise ReelgateError(f"gate.rules names '{absent}', which no plug-in here has. Install it, or remove the name.")
    for plugin in known.values():
        try:
            for rule in plugin.load()(evidence, policy):
                if rule.outcome not in OUTCOMES:
                    raise ValueError(f"its outcome '{rule.outcome}' is none of {', '.join(OUTCOMES)}")
                if plugin.source.name != plugins.OURS:
                    json.dumps(asdict(rule), allow_nan=False)  # as it will be stored
                yield rule
        except Exception as error:
            raise plugin.failure("fails as a gate rule", error) from error


def integrity(evidence: Evidence, policy: GateSettings) -> Iterator[Rule]:
    yield _sound(evidence, Columns.of(evidence.main))
    yield _no_leak(evidence)
    if evidence.withdrawn:
        yield Rule("not withdrawn", "fail", f"this model was withdrawn, as {evidence.withdrawn}")


def on_the_test_set(evidence: Evidence, policy: GateSettings) -> Iterator[Rule]:
    yield (enough := _enough(evidence, policy))
    yield from unsure_unless(enough.outcome == "pass", _figures(evidence, Columns.of(evidence.main), policy))


def latency(evidence: Evidence, policy: GateSettings) -> Iterator[Rule]:
    seconds, limit = evidence.seconds, f"≤ {policy.max_seconds:g} s"
    if seconds and all(map(math.isfinite, seconds)):
        outcome = "pass" if max(seconds) <= policy.max_seconds else "fail"
        says = f"the slowest of {count(len(seconds), 'video')} took {max(seconds):.1f} s of {policy.max_seconds:g}"
        yield Rule("latency", outcome, says, max(seconds), limit, len(seconds))
    elif evidence.main:
        yield Rule("latency", "fail", "its latency could not be measured", limit=limit)


def _figures(evidence: Evidence, main: Columns, policy: GateSettings) -> Iterator[Rule]:
    table, total = evidence.main, len(evidence.main)
    if recall := flagged(table, True, ERROR):
        yield bounded("recall", "its recall", recall, "≥", policy.min_recall, total)
    if alarms := flagged(table, False, ERROR):
        yield bounded("false positives", "its false-positive rate", alarms, "≤", policy.ceiling, total)
        if policy.fail_false_positive_rate:
            yield _operating_point(alarms, policy.fail_false_positive_rate)
    if table:
        yield bounded("abstentions", "its share of abstentions", _abstained(table), "≤", policy.max_abstentions, total)
    if all(main.sizes):
        yield from against_production(evidence, policy)
        yield _better_than_chance(main, policy)
        yield _recompression(evidence, main, policy)


def _sound(evidence: Evidence, main: Columns) -> Rule:
    faults = [*evidence.failures]
    if broken := [row for row in evidence.candidate + evidence.recompressed if row.failed]:
        faults.append(f"its score is not a number for {count(len(broken), 'video')}")
    if min(main.sizes) > 1 and np.ptp(main.score) < 1e-9:
        faults.append("it gives every video the same score")
    elif min(main.sizes) >= LEAST_SLICE and len(set(main.called)) == 1:
        faults.append(f"it calls every video {'fake' if main.called[0] else 'real'}")
    if {row.fake for row in evidence.main} - set(main.fake):
        faults.append("it abstains on every video of a class")
    if not evidence.served_gap <= SERVED_GAP:
        faults.append(f"its scores from files differ from those of its test by {evidence.served_gap:.3f}")
    says = "; ".join(faults) or "every measurement was taken, and the scores vary"
    return Rule("sound", "fail" if faults else "pass", says, len(faults), "0 faults", len(evidence.candidate))


def _no_leak(evidence: Evidence) -> Rule:
    says = "a leak was accepted, so its test figures prove nothing" if evidence.leaks else "its audit found no leak"
    return Rule("no leak", "fail" if evidence.leaks else "pass", says, evidence.leaks, "0", len(evidence.candidate))


def _enough(evidence: Evidence, policy: GateSettings) -> Rule:
    short, groups = shortfall(evidence.main, policy), len({row.group for row in evidence.main})
    where = f"the test videos that are new to {evidence.against} as well are" if evidence.against else "the test has"
    says, outcome = f"{where} {short.has}, and the gate needs {short.needs}", "insufficient" if short.videos else "pass"
    return Rule("enough data", outcome, says, groups, short.needs, len(evidence.main), more=short.videos or None)


def _better_than_chance(main: Columns, policy: GateSettings) -> Rule:
    (value, interval), limit = main.auc().values(), policy.min_auc
    outcome = "pass" if interval[0] > limit else "fail" if value < limit + NEAR_CHANCE else "insufficient"
    says = f"its test AUC of {figure(value, interval)} is {'' if outcome == 'pass' else 'not '}clearly above {limit:g}"
    more = more_videos(len(main.id), value - interval[0], value - limit) if outcome == "insufficient" else None
    return Rule("better than chance", outcome, says, value, f"> {limit:g}", len(main.id), interval, more)


def _operating_point(alarms: Estimate, rate: float) -> Rule:
    """The ceiling leaves room for a small test's doubt, which a large one must not turn into room for false flags."""
    missed = alarms.interval[0] > rate
    says = f"its false-positive rate is {'' if missed else 'not '}clearly over {rate:g}"
    limit = f"not clearly > {rate:g}"
    return Rule(
        "operating point", "fail" if missed else "pass", says, alarms.value, limit, alarms.videos, alarms.interval
    )


def _abstained(table: Sequence[Score]) -> Estimate:
    return share(np.array([row.abstained for row in table]), np.array([row.group for row in table]), ERROR)


def _recompression(evidence: Evidence, main: Columns, policy: GateSettings) -> Rule:
    name, limit, damaged = "recompression", policy.max_recompression_loss, Columns.of(evidence.recompressed)
    size = len(damaged.id)
    if size < len(evidence.recompressed) / 2 or not (loss := auc_gain(main, damaged)):
        return Rule(name, "fail", "it scores too few videos once they are recompressed", None, f"≤ {limit:g}", size)
    found = Estimate(loss.value, loss.interval(ERROR), size)
    return bounded(name, f"its AUC loss at CRF {policy.recompression_crf}", found, "≤", limit, size)
