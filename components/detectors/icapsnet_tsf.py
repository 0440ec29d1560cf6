"""The flagship: one capsule network on face crops and one on optical flow, with their outputs mixed.

After "Deepfake Video Detection Based on Improved CapsNet and Temporal–Spatial Features".
"""

from pydantic import Field

from reelgate.components.detectors import capsule
from reelgate.components.detectors.base import Detector, Stream
from reelgate.components.layers.routing import Routing
from reelgate.components.video.inputs import Input


class Settings(capsule.RoutedSettings):
    routing: Routing = "idra"
    spatial_interval: int = Field(ge=1, le=300)
    temporal_interval: int = Field(ge=1, le=300)
    fusion_weight: float = Field(ge=0, le=1)  # λ, the spatial stream's share
    flow_size: int = Field(ge=32, le=1024)
    flow_margin: float = Field(ge=0.5, le=3)


def streams(s: Settings) -> dict[str, Stream]:
    faces = s.faces(s.spatial_interval, sharpen=s.sharpen, blur=s.blur)
    flow = Input(kind="flow", interval=s.temporal_interval, samples=s.samples, size=s.flow_size, margin=s.flow_margin)
    flow_network = s.model_copy(update={"size": s.flow_size}).network()
    return {
        "spatial": Stream(faces, s.network(), s.training, s.fusion_weight),
        "temporal": Stream(flow, flow_network, s.training.for_flow(), round(1 - s.fusion_weight, 10)),
    }


QUICK = capsule.QUICK | {
    "spatial_interval": [10, 5],
    "temporal_interval": [5, 2],
    "fusion_weight": [0.8, 0.2, 0.35, 0.5, 0.65],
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
