"""One finding of the gate, and the ways in which an interval is held against a limit."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from reelgate.components.common.pages import figure
from reelgate.components.evaluation.proportions import Estimate

ERROR = 0.1  # of an interval. A rule asks about one of its ends, so it errs half as often
MOST_GROWTH = 100  # of the test set: a value right at its limit would take for ever to settle
ROUNDING = 1e-9
OUTCOMES = ("pass", "fail", "insufficient", "skipped")


@dataclass(frozen=True)
class Rule:
    name: str
    outcome: str  # one of OUTCOMES
    says: str
    value: float | None = None
    limit: str = ""
    count: int = 0  # of videos
    interval: list[float] | None = None
    more: int | None = None  # about how many more videos would settle it


def unsure_unless(enough: bool, rules: Iterable[Rule]) -> Iterator[Rule]:
    """On too few videos an interval is not to be trusted either way."""
    return (rule if enough or rule.outcome == "skipped" else replace(rule, outcome="insufficient") for rule in rules)


def bounded(name: str, what: str, found: Estimate, sign: str, limit: float, total: int) -> Rule:
    """It is open while the interval holds the limit. `sign` is ≤ for a ceiling, and ≥ for a floor."""
    value, (low, high), videos = found
    under, over = high <= limit + ROUNDING, low >= limit - ROUNDING
    good, bad = (under, over) if sign == "≤" else (over, under)
    outcome = "pass" if good else "fail" if bad else "insufficient"
    stands = "is under" if under else "is over" if over else f"may be {'over' if sign == '≤' else 'under'}"
    reach = high - value if value < limit else value - low
    more = more_videos(total, reach, abs(limit - value)) if outcome == "insufficient" else None
    says = f"{what} of {figure(value, [low, high])} {stands} {limit:g}"
    return Rule(name, outcome, says, value, f"{sign} {limit:g}", videos, [low, high], more)


def no_worse(name: str, says: str, gain: Estimate, margin: float, doubt: float, total: int) -> Rule:
    """It fails on a sure loss of more than `margin`, and passes once a loss of more than `doubt` is ruled out."""
    value, (low, high), videos = gain
    if high < 0 and value < -margin:
        return Rule(name, "fail", says, value, f"≥ {-margin:g}", videos, [low, high])
    if low >= -doubt - ROUNDING:
        return Rule(name, "pass", says, value, f"≥ {-doubt:g}", videos, [low, high])
    more = more_videos(total, *((value - low, value + doubt) if value > -margin else (high - value, -value)))
    return Rule(name, "insufficient", says, value, f"≥ {-doubt:g}", videos, [low, high], more)


def change(gain: Estimate) -> str:
    return f"{gain.value:+.3f} ({gain.interval[0]:+.2f} to {gain.interval[1]:+.2f})"


def more_videos(videos: int, reach: float, distance: float) -> int:
    """An interval shrinks with the root of the number of videos. This supposes that the value stays where it is."""
    growth = min((reach / max(distance, ROUNDING)) ** 2, MOST_GROWTH)
    return int(float(f"{max(1, math.ceil(videos * (growth - 1))):.2g}"))
