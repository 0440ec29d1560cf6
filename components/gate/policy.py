"""The gate's policy: the section `gate` of params.yaml."""

from typing import Self

from pydantic import Field

from reelgate.components.common.strict import Share, Strict
from reelgate.components.evaluation.operating_point import OperatingPoint

UNTARGETED_CEILING = 0.3
LEAST_ROOM = 0.15  # between the target and its ceiling, which has to hold a whole interval


class GateSettings(Strict):
    min_auc: float = Field(0.5, ge=0.5, lt=1)  # the whole interval must lie above this
    min_groups: int = Field(10, ge=2)
    min_videos: int = Field(10, ge=1)  # of each class
    auc_margin: float = Field(0.02, ge=0, le=0.5)  # how much worse than production still counts as no worse
    rate_margin: Share = Field(0.05, ge=0, le=1)  # the same for recall and false positives
    rate_doubt: Share = Field(0.2, ge=0, le=1)  # the loss in either that the test videos have to rule out
    min_recall: Share = Field(0.25, ge=0, le=1)
    max_false_positive_rate: Share | None = Field(None, gt=0, le=1)
    fail_false_positive_rate: Share | None = Field(None, gt=0, le=1)  # a rate that is clearly above this fails
    max_abstentions: Share = Field(0.1, ge=0, le=1)
    max_seconds: float = Field(60, gt=0)  # for one video, or a minute of a longer one, on one core
    recompression_crf: int = Field(28, ge=1, le=51)
    max_recompression_loss: float = Field(0.15, ge=0, le=1)  # of AUC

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
