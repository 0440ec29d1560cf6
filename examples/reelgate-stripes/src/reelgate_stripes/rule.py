"""No forgery method may get past the candidate, however good its figures are overall."""

from collections.abc import Iterator

from reelgate.components.gate.evidence import Evidence
from reelgate.components.gate.policy import GateSettings
from reelgate.components.gate.rule import Rule


def every_method(evidence: Evidence, policy: GateSettings) -> Iterator[Rule]:
    least = (policy.rules.get("every-method") or {}).get("min_recall", 0.5)
    for method in sorted({row.method for row in evidence.candidate if row.fake} - {""}):
        caught = [row.verdict == "fake" for row in evidence.candidate if row.fake and row.method == method]
        recall = sum(caught) / len(caught)
        outcome = "pass" if recall >= least else "fail"
        says = f"it catches {sum(caught)} of {len(caught)} fakes of {method}"
        yield Rule(f"catches {method}", outcome, says, value=recall, limit=f"≥ {least}", count=len(caught))


RULE = every_method
