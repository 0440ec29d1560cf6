"""The operating point, and what a model's rates come to on the team's own uploads."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from reelgate.components.common.strict import Share, Strict

UPLOADS = 10_000


class OperatingPoint(Strict):
    false_positive_rate: Share | None = Field(0.1, gt=0, lt=1)
    """The share of real videos that a model may flag. The threshold is set for it on validation data. If it is empty,
    the threshold is the one with the best balanced accuracy."""
    share_of_fakes: Share = Field(0.01, gt=0, lt=1)
    """The share of fakes among your own uploads. Reports work out precision with it, and the drift check uses it."""


def in_practice(rates: Mapping[str, Any], share: float) -> dict[str, Any]:
    """Each interval joins the worst ends, and the best, of those of recall and the false-positive rate."""
    recall, alarms = rates.get("recall"), rates.get("false_positive_rate")
    figures: dict[str, Any] = {"share_of_fakes": share}
    for name in ("precision", "false_flags", "missed_fakes"):
        figures |= {name: None, f"{name}_interval": None}
    if alarms:
        flags = [UPLOADS * (1 - share) * rate for rate in (alarms["value"], *alarms["interval"])]
        figures |= {"false_flags": flags[0], "false_flags_interval": flags[1:]}
    if recall:
        caught = [UPLOADS * share * rate for rate in (recall["value"], *recall["interval"])]
        missed = [UPLOADS * share - number for number in caught]
        figures |= {"missed_fakes": missed[0], "missed_fakes_interval": missed[:0:-1]}
    if alarms and recall and caught[0] + flags[0]:
        ends = [caught[1] / (caught[1] + flags[2]), caught[2] / (caught[2] + flags[1])]
        figures |= {"precision": caught[0] / (caught[0] + flags[0]), "precision_interval": ends}
    return figures
