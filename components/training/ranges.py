"""A setting that is given as a range, as in `rate: {min: 1e-4, max: 1e-2, log: true}`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import model_validator

from reelgate.components.common.strict import Strict


@dataclass(frozen=True)
class Range:
    min: float
    max: float
    log: bool = False
    whole: bool = False  # the setting takes whole numbers only

    def tidy(self, value: float) -> float:
        """With four digits, so that people can read it and type it again."""
        return round(value) if self.whole else min(max(float(f"{value:.4g}"), self.min), self.max)


class _Written(Strict):
    min: float
    max: float
    log: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min >= self.max:
            raise ValueError("min must be less than max.")
        if self.log and self.min <= 0:
            raise ValueError("with log, min must be above 0.")
        return self


def ranges_in(settings: Mapping[str, Any], where: str, prefix: str = "") -> dict[str, Range]:
    """By the setting's dotted name."""
    found = {}
    for key, value in settings.items():
        if isinstance(value, Mapping) and value.keys() & {"min", "max"}:
            both = {"min": None, "max": None, **value}  # so that an end that is missing is named
            found[f"{prefix}{key}"] = Range(**_Written.parse(both, f"{where}: {prefix}{key}").model_dump())
        elif isinstance(value, Mapping):
            found |= ranges_in(value, where, f"{prefix}{key}.")
    return found
