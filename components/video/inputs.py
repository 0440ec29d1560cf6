"""What a stream of a detector wants to see."""

from typing import Literal

from pydantic import Field

from reelgate.components.common.strict import Strict

Pick = Literal["spread", "first", "equal-interval", "most-changes"]


class Input(Strict):
    kind: Literal["rgb", "flow"]
    interval: int = Field(ge=1, le=300)  # frames between samples, and between the two frames of a flow
    samples: int = Field(ge=1, le=512)  # at most this many
    size: int = Field(ge=32, le=1024)
    margin: float = Field(ge=0.5, le=3)  # the crop's side over the face's longer side
    sharpen: float = Field(0.0, ge=0, le=5)
    blur: float = Field(0.0, ge=0, le=5)
    align: bool = False  # turn the crop so that the eyes are level
    pick: Pick = "spread"
    burst: int = Field(1, ge=1, le=32)  # with `spread`: each sample is this many consecutive frames
    seconds: float = Field(0.0, ge=0, le=60)  # with `first`: spread the samples over this time

    @property
    def reach(self) -> int:
        """How many frames a sample looks ahead."""
        return self.interval if self.kind == "flow" else 0
