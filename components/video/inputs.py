"""What a stream of a detector wants to see."""

from typing import Literal

from pydantic import Field

from reelgate.components.common.strict import Strict

Pick = Literal["spread", "first", "equal-interval", "most-changes"]


class Input(Strict):
    """Which frames of a video a stream looks at, and how their faces are cropped."""

    kind: Literal["rgb", "flow"]
    """Colour crops, or pictures of the optical flow between two frames."""
    interval: int = Field(ge=1, le=300)
    """The frames between two samples, and between the two frames of a flow."""
    samples: int = Field(ge=1, le=512)
    """The most samples that are taken from a video."""
    size: int = Field(ge=32, le=1024)
    """The side of a crop, in pixels."""
    margin: float = Field(ge=0.5, le=3)
    """The side of the cropped square, divided by the longer side of the face's box."""
    sharpen: float = Field(0.0, ge=0, le=5)
    """The strength of an unsharp mask on each crop, or 0 for none."""
    blur: float = Field(0.0, ge=0, le=5)
    """The deviation in pixels of a Gaussian blur on each crop, or 0 for none."""
    align: bool = False
    """Whether a crop is turned so that the eyes are level."""
    pick: Pick = "spread"
    """The rule that chooses the frames."""
    burst: int = Field(1, ge=1, le=32)
    """With `spread`, each sample is this many consecutive frames."""
    seconds: float = Field(0.0, ge=0, le=60)
    """With `first`, the samples are spread over this many seconds."""

    @property
    def reach(self) -> int:
        """How many frames a sample looks ahead."""
        return self.interval if self.kind == "flow" else 0
