"""The flagship: one capsule network on face crops and one on optical flow, with their outputs mixed.

After "Deepfake Video Detection Based on Improved CapsNet and Temporal–Spatial Features".
"""

from pydantic import Field

from reelgate.components.detectors import capsule
from reelgate.components.detectors.base import Detector, Stream
from reelgate.components.layers.routing import Routing
from reelgate.components.video.inputs import Input

MAX_DRAWS = 512  # that a recipe takes


class Settings(capsule.RoutedSettings):
    routing: Routing = "idra"
    """Dynamic routing (`dra`), or the improved kind that drops opposing votes (`idra`)."""
    spatial_interval: int = Field(ge=1, le=300)
    """Frames between crops."""
    temporal_interval: int = Field(ge=1, le=300)
    """Frames between the two of a flow."""
    fusion_weight: float = Field(ge=0, le=1)
    """λ, the spatial stream's share of the output."""
    flow_size: int = Field(ge=32, le=1024)
    """The side of a flow picture in pixels."""
    flow_margin: float = Field(ge=0.5, le=3)
    """The side of a flow picture over the face's longer side."""
    flow_repeats: int = Field(1, ge=1, le=16)
    """The temporal stream learns more slowly, so it draws this many times as many pictures in an epoch."""


def streams(s: Settings) -> dict[str, Stream]:
    faces = s.faces(s.spatial_interval, sharpen=s.sharpen, blur=s.blur)
    flow = Input(kind="flow", interval=s.temporal_interval, samples=s.samples, size=s.flow_size, margin=s.flow_margin)
    flow_network = s.model_copy(update={"size": s.flow_size}).network()
    recipe = s.training.for_flow().model_copy(update={"draws": min(s.training.draws * s.flow_repeats, MAX_DRAWS)})
    return {
        "spatial": Stream(faces, s.network(), s.training, s.fusion_weight),
        "temporal": Stream(flow, flow_network, recipe, round(1 - s.fusion_weight, 10)),
    }


QUICK = capsule.QUICK | {
    "spatial_interval": [10, 5],
    "temporal_interval": [1, 5],
    "fusion_weight": [0.2, 0.35, 0.5, 0.65, 0.8],
    "flow_repeats": 3,
    "flow_size": 112,
    "flow_margin": 1.0,
}
PAPER = capsule.PAPER | {
    "spatial_interval": [10, 5, 15],
    "temporal_interval": [5, 2, 10],
    "fusion_weight": [0.8, *(step / 10 for step in range(11) if step != 8)],
    "flow_size": 224,
    "flow_margin": 1.3,
}
DETECTOR = Detector("icapsnet-tsf", Settings, streams, {"quick": QUICK, "paper": PAPER})
