"""The gate's policy: the section `gate` of params.yaml."""

import re
from typing import Any, Self

from pydantic import Field, field_validator

from reelgate.components.common.strict import Share, Strict
from reelgate.components.evaluation.operating_point import OperatingPoint

UNTARGETED_CEILING = 0.3
LEAST_ROOM = 0.15  # between the target and its ceiling, which has to hold a whole interval


class GateSettings(Strict):
    min_auc: float = Field(0.5, ge=0.5, lt=1)
    """The whole 95% interval of a candidate's test AUC must lie above this."""
    min_groups: int = Field(10, ge=2)
    """With fewer groups among the test videos, the outcome is `insufficient`."""
    min_videos: int = Field(10, ge=1)
    """With fewer real test videos than this, or fewer fakes, the outcome is `insufficient`."""
    auc_margin: float = Field(0.02, ge=0, le=0.5)
    """How much lower than production's a candidate's AUC may be and still count as no worse."""
    rate_margin: Share = Field(0.05, ge=0, le=1)
    """A candidate fails if its recall or false-positive rate is clearly worse than production's, and by over this."""
    rate_doubt: Share = Field(0.2, ge=0, le=1)
    """A candidate passes only when the test videos rule out a loss of this size in either of those rates."""
    min_recall: Share = Field(0.25, ge=0, le=1)
    """The whole interval of a candidate's recall must lie above this."""
    max_false_positive_rate: Share | None = Field(None, gt=0, le=1)
    """The whole interval of its false-positive rate must lie under this. By default it is the operating point's rate
    plus 0.15, or twice that rate if that is more, or 0.3 if the operating point has no rate."""
    fail_false_positive_rate: Share | None = Field(None, gt=0, le=1)
    """A candidate fails if that whole interval lies above this. By default it is twice the operating point's rate,
    unless `max_false_positive_rate` is set."""
    max_abstentions: Share = Field(0.1, ge=0, le=1)
    """The whole interval of the share of test videos on which it abstains must lie under this."""
    max_seconds: float = Field(60, gt=0)
    """The longest that a verdict may take on one core, for one video or for each minute of a longer one."""
    recompression_crf: int = Field(28, ge=1, le=51)
    """The H.264 quality at which test videos are recompressed for the next rule. A higher number is worse."""
    max_recompression_loss: float = Field(0.15, ge=0, le=1)
    """The whole interval of the AUC that recompression costs must lie under this."""
    baseline: str | None = None
    """A version, such as a vendor's imported scores, that every candidate must match as it must match production."""
    rules: dict[str, dict[str, Any] | None] = Field(default_factory=dict)
    """Rules from plug-ins, each with its own settings. The gate refuses to run without one that is named here."""

    @field_validator("baseline", mode="before")
    @classmethod
    def _a_version(cls, value: Any) -> Any:
        if value and not re.fullmatch(r"v\d+", str(value).strip().lower()):
            raise ValueError(f"'{value}' is not a version. Write it like v2; 'reelgate models' lists them.")
        return value.strip().lower() if value else None

    @field_validator("rules", mode="before")
    @classmethod
    def _with_or_without_settings(cls, value: Any) -> Any:
        value = [value] if isinstance(value, str) else value or {}
        return dict.fromkeys(map(str, value)) if isinstance(value, list) else value

    @property
    def ceiling(self) -> float:
        return self.max_false_positive_rate or UNTARGETED_CEILING

    def at(self, point: OperatingPoint) -> Self:
        """With the limits on false positives filled in. The ceiling is well above the target, which a test can miss."""
        if self.max_false_positive_rate or not (target := point.false_positive_rate):
            return self.model_copy(update={"max_false_positive_rate": self.ceiling})
        limits = {
            "max_false_positive_rate": min(1, round(target + max(target, LEAST_ROOM), 9)),
            "fail_false_positive_rate": self.fail_false_positive_rate or min(1, 2 * target),
        }
        return self.model_copy(update=limits)
