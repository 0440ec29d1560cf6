"""May a model go into production?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from reelgate.components.common.errors import count
from reelgate.components.common.pages import figure
from reelgate.components.common.strict import Strict


class GateSettings(Strict):
    min_auc: float = Field(0.5, ge=0.5, lt=1)  # the whole interval must lie above this
    min_groups: int = Field(10, ge=2)
    min_videos: int = Field(10, ge=1)  # of each class


@dataclass(frozen=True)
class Decision:
    outcome: str  # pass, fail or insufficient
    reason: str


def on_its_own(figures: Mapping[str, Any], settings: GateSettings) -> Decision:
    if "leak" in figures["accepted"]:
        return Decision("fail", "a leak was accepted, so its test figures prove nothing")
    if shortfall := _shortfall(figures, settings):
        return Decision("insufficient", f"the test split has {shortfall}")
    measured = f"its test AUC of {figure(figures['auc'], figures['auc_interval'])}"
    if figures["auc_interval"][0] <= settings.min_auc:
        return Decision("fail", f"{measured} is not clearly above {settings.min_auc:g}")
    return Decision("pass", f"{measured} is clearly above {settings.min_auc:g}")


def against(candidate: Mapping[str, Any], production: Mapping[str, Any], name: str, settings: GateSettings) -> Decision:
    """Both sets of figures come from the same videos, which neither model was made from."""
    if shortfall := _shortfall(candidate, settings):
        return Decision("insufficient", f"the test videos that are new to {name} as well have {shortfall}")
    worse = candidate["auc"] < production["auc"] - 1e-9
    return Decision(
        "fail" if worse else "pass",
        f"on {count(candidate['videos'], 'shared test video')} its AUC of {figure(candidate['auc'])} is "
        f"{'below' if worse else 'not below'} {name}'s {figure(production['auc'])}",
    )


def _shortfall(figures: Mapping[str, Any], settings: GateSettings) -> str:
    if figures["groups"] >= settings.min_groups and min(figures["real"], figures["fake"]) >= settings.min_videos:
        return ""
    return (
        f"{figures['real']} real and {figures['fake']} fake videos in {count(figures['groups'], 'group')}, "
        f"and the gate needs {settings.min_videos} of each in {settings.min_groups} groups"
    )
