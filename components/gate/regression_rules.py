"""The gate's rules that hold a candidate against production, the baseline, and the best model that was ever live."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reelgate.components.common.errors import count
from reelgate.components.evaluation.comparison import auc_gain, flagged_more
from reelgate.components.evaluation.metrics import Columns
from reelgate.components.evaluation.proportions import Estimate
from reelgate.components.evaluation.scores import Score
from reelgate.components.gate.evidence import Evidence
from reelgate.components.gate.policy import GateSettings
from reelgate.components.gate.rule import ERROR, Rule, change, no_worse, unsure_unless
from reelgate.components.gate.sample_size import shortfall

OVERALL = "no worse overall"
BASELINE = "baseline: "  # before the names of its rules
LEAST_SLICE = 5  # groups. Resampling fewer shows too little doubt


def against_production(evidence: Evidence, policy: GateSettings) -> Iterator[Rule]:
    """The burden is on the candidate."""
    if not (rival := evidence.against):
        yield Rule(OVERALL, "skipped", "there is no other model in production")
        return
    yield _ranking(OVERALL, evidence.main, evidence.production, rival, policy)
    for fake, measure in ((True, "recall"), (False, "specificity")):
        name = f"no worse {'recall' if fake else 'false positives'}"
        if gain := _right_more(evidence.main, evidence.production, fake, ERROR / 2):  # the two share it
            says = f"at its own threshold its {measure} is {change(gain)} from {rival}'s"
            yield no_worse(name, says, gain, policy.rate_margin, policy.rate_doubt, len(evidence.main))
    if evidence.best_version:
        yield _ranking("no worse than the best", evidence.main, evidence.best, evidence.best_version, policy)


def on_slices(evidence: Evidence, policy: GateSettings) -> Iterator[Rule]:
    """The burden is on the gate: only clear harm blocks, with the chance of error shared among the slices."""
    rows = evidence.candidate if evidence.against else []
    apart = {row.dataset for row in rows} - {row.dataset for row in evidence.main} | set(
        evidence.holdouts if rows else ()
    )
    parts = {
        f"{'holdout' if name in evidence.holdouts else 'dataset'} {name}": [row for row in rows if row.dataset == name]
        for name in sorted(apart)
    }
    for method in sorted({row.method.lower() for row in rows if row.fake} - {""}):
        fakes = [row for row in rows if row.fake and row.method.lower() == method]
        sources = {row.dataset for row in fakes}
        parts[f"method {method}"] = fakes + [row for row in rows if not row.fake and row.dataset in sources]
    for name, part in parts.items():
        yield _slice(name, part, _same_rows(evidence.production, part), policy, 0.05 / len(parts))


def against_baseline(evidence: Evidence, policy: GateSettings) -> Iterator[Rule]:
    """The comparisons with production once more, with the baseline in its place."""
    if not (rival := evidence.baseline_version):
        return
    scored = {row.id for row in evidence.baseline if not row.missing}
    shared, total = sum(row.id in scored for row in evidence.main), len(evidence.main)
    says = f"{rival} has not seen and has an answer for {shared:,} of the {count(total, 'test video')}"
    if not (enough := shared >= total / 2):
        says += ", which is under half. Import newer scores, or clear gate.baseline"
    yield Rule(
        f"{BASELINE}coverage", "pass" if enough else "insufficient", says, shared / max(total, 1), "≥ 0.5", shared
    )
    if enough:
        contest = replace(evidence, against=rival, production=evidence.baseline, best_version=None)
        overall = unsure_unless(not shortfall(evidence.main, policy).videos, against_production(contest, policy))
        for rule in [*overall, *on_slices(contest, policy)]:
            yield replace(
                rule, name=BASELINE + rule.name, says=rule.says.replace("from production's", f"from {rival}'s")
            )


def _ranking(name: str, ours: Sequence[Score], theirs: Sequence[Score], rival: str, policy: GateSettings) -> Rule:
    """The whole interval has to lie above minus the margin."""
    scored = {row.id for row in ours if not row.abstained}
    shared = len(scored & {row.id for row in theirs if not row.abstained})
    if shared < len(scored) / 2 or not (gain := _auc_more(ours, _same_rows(theirs, ours), ERROR)):
        return Rule(name, "insufficient", f"{rival} scores too few of the test videos", count=shared)
    says = f"on {count(shared, 'shared test video')} its AUC is {change(gain)} from {rival}'s, "
    says += f"and may be {policy.auc_margin:g} lower"
    return no_worse(name, says, gain._replace(videos=shared), policy.auc_margin, policy.auc_margin, shared)


def _slice(name: str, ours: Sequence[Score], theirs: Sequence[Score], policy: GateSettings, error: float) -> Rule:
    fakes, reals = (len({row.group for row in ours if row.fake == fake}) >= LEAST_SLICE for fake in (True, False))
    measure, margin, gain = "AUC", policy.auc_margin, _auc_more(ours, theirs, error) if fakes and reals else None
    if not gain and (fakes or reals):
        measure, margin = "recall" if fakes else "specificity", policy.rate_margin
        gain = _right_more(ours, theirs, fakes, error)
    if not gain:
        return Rule(f"no worse on {name}", "skipped", f"it has under {LEAST_SLICE} groups", count=len(ours))
    says = f"on {name} its {measure} is {change(gain)} from production's, and must not be clearly over {margin:g} lower"
    outcome = "fail" if gain.interval[1] < -margin else "pass"
    return Rule(
        f"no worse on {name}", outcome, says, gain.value, f"{measure} ≥ {-margin:g}", gain.videos, gain.interval
    )


def _auc_more(ours: Sequence[Score], theirs: Sequence[Score], error: float) -> Estimate | None:
    gain = auc_gain(Columns.of(ours), Columns.of(theirs))
    return Estimate(gain.value, gain.interval(error), len(ours)) if gain else None


def _right_more(ours: Sequence[Score], theirs: Sequence[Score], fake: bool, error: float) -> Estimate | None:
    """The gain in right verdicts on one class. On real videos, that is by how much production flags more."""
    return flagged_more(ours, theirs, fake, error) if fake else flagged_more(theirs, ours, fake, error)


def _same_rows(table: Sequence[Score], like: Sequence[Score]) -> list[Score]:
    wanted = {(row.dataset, row.id) for row in like}
    return [row for row in table if (row.dataset, row.id) in wanted]
