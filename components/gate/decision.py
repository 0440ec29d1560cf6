"""May a model go into production?"""

from dataclasses import dataclass

from reelgate.components.gate.evidence import Evidence
from reelgate.components.gate.policy import GateSettings
from reelgate.components.gate.rule import Rule
from reelgate.components.gate.rules import apply_rules

HEADLINES = ("better than chance", "no worse overall", "baseline: no worse overall")


@dataclass(frozen=True)
class Decision:
    outcome: str  # pass, fail or insufficient
    reason: str
    rules: list[Rule]
    more: int | None = None  # about how many more test videos would settle it


def decide(evidence: Evidence, policy: GateSettings) -> Decision:
    rules = list(apply_rules(evidence, policy))
    if failed := [rule for rule in rules if rule.outcome == "fail"]:
        return Decision("fail", "; ".join(rule.says for rule in failed), rules)
    if open_rules := [rule for rule in rules if rule.outcome == "insufficient"]:
        # Until there is enough data, the other rules' estimates are as unsure as their values.
        open_rules = [rule for rule in open_rules if rule.name == "enough data"] or open_rules
        more = max((rule.more for rule in open_rules if rule.more), default=None)
        advice = [f"about {more:,} more test videos would settle it"] if more else []
        return Decision("insufficient", "; ".join([rule.says for rule in open_rules] + advice), rules, more)
    passed = {rule.name: rule.says for rule in rules if rule.outcome == "pass"}
    return Decision("pass", "; ".join(passed[name] for name in HEADLINES if name in passed), rules)
