"""The gate's policy: the section `gate` of params.yaml."""

from typing import Self

from pydantic import Field

from reelgate.components.common.strict import Share, Strict
from reelgate.components.evaluation.operating import OperatingPoint

UNTARGETED_CEILING = 0.3


class GateSettings(Strict):
    min_auc: float = Field(0.5, ge=0.5, lt=1)  # the whole interval must lie above this
    min_groups: int = Field(10, ge=2)
    min_videos: int = Field(10, ge=1)  # of each class
    auc_margin: float = Field(0.02, ge=0, le=0.5)  # how much worse than production still counts as no worse
    rate_margin: Share = Field(0.05, ge=0, le=1)  # the same for recall or false positives, on a set of one class
    max_false_positive_rate: Share | None = Field(None, gt=0, le=1)
    max_abstentions: Share = Field(0.1, ge=0, le=1)
    max_seconds: float = Field(60, gt=0)  # for one video, on one core
    recompression_crf: int = Field(28, ge=1, le=51)
    max_recompression_loss: float = Field(0.15, ge=0, le=1)  # of AUC

    def at(self, point: OperatingPoint) -> Self:
        """With the ceiling on false positives filled in: twice the target, which test data can miss by chance."""
        usual = min(1, 2 * point.false_positive_rate) if point.false_positive_rate else UNTARGETED_CEILING
        return self.model_copy(update={"max_false_positive_rate": self.max_false_positive_rate or usual})
