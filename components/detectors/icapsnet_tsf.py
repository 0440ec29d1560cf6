"""The flagship: one capsule network on face crops and one on optical flow, with their outputs mixed.

After "Deepfake Video Detection Based on Improved CapsNet and Temporal–Spatial Features".
"""

from pydantic import Field

from reelgate.components.common.strict import Strict
from reelgate.components.detectors.base import Blueprint, Detector, Recipe, Stream
from reelgate.components.layers.capsules import CapsuleHead
from reelgate.components.layers.routing import Routing
from reelgate.components.layers.trunks import TrunkSpec
from reelgate.components.video.inputs import Input


class CapsuleNet(Blueprint):
    capsules: int
    width: int
    routing: Routing
    iterations: int

    def head(self, channels: int) -> CapsuleHead:
        return CapsuleHead(channels, self.capsules, self.width, self.routing, self.iterations)


class Settings(Strict):
    routing: Routing = "idra"
    routing_iterations: int = Field(ge=1, le=10)
    spatial_interval: int = Field(ge=1, le=300)
    temporal_interval: int = Field(ge=1, le=300)
    fusion_weight: float = Field(ge=0, le=1)  # λ, the spatial stream's share
    trunk: str
    trunk_stride: int = 8
    capsules: int = Field(10, ge=1, le=64)
    capsule_width: int = Field(ge=1, le=256)
    size: int = Field(ge=32, le=1024)
    flow_size: int = Field(ge=32, le=1024)
    margin: float = Field(ge=0.5, le=3)
    flow_margin: float = Field(ge=0.5, le=3)
    samples: int = Field(ge=1, le=512)
    sharpen: float = Field(0.5, ge=0, le=5)
    blur: float = Field(0.4, ge=0, le=5)
    training: Recipe


def streams(s: Settings) -> dict[str, Stream]:
    network = CapsuleNet(
        trunk=TrunkSpec.of(s.trunk, s.trunk_stride),
        capsules=s.capsules,
        width=s.capsule_width,
        routing=s.routing,
        iterations=s.routing_iterations,
    )
    faces = Input(
        kind="rgb",
        interval=s.spatial_interval,
        samples=s.samples,
        size=s.size,
        margin=s.margin,
        sharpen=s.sharpen,
        blur=s.blur,
    )
    flow = Input(kind="flow", interval=s.temporal_interval, samples=s.samples, size=s.flow_size, margin=s.flow_margin)
    return {
        "spatial": Stream(faces, network, s.training, s.fusion_weight),
        "temporal": Stream(flow, network, s.training, round(1 - s.fusion_weight, 10)),
    }


DETECTOR = Detector(
    name="icapsnet-tsf",
    settings=Settings,
    blueprint=CapsuleNet,
    streams=streams,
    presets={
        "quick": {
            "routing_iterations": [2, 3],
            "spatial_interval": [5, 10],
            "temporal_interval": [2, 5],
            "fusion_weight": [0.2, 0.35, 0.5, 0.65, 0.8],
            "trunk": "resnet18.a1_in1k",
            "capsule_width": 16,
            "size": 192,
            "flow_size": 112,
            "margin": 0.8,
            "flow_margin": 1.0,
            "samples": 24,
            "training": {"epochs": 8, "draws": 12, "batch": 32, "rate": 3e-3},
        },
        "paper": {
            "routing_iterations": [1, 2, 3, 4, 5],
            "spatial_interval": [5, 10, 15],
            "temporal_interval": [2, 5, 10],
            "fusion_weight": [step / 10 for step in range(11)],
            "trunk": "vgg19.tv_in1k",
            "capsule_width": 64,
            "size": 224,
            "flow_size": 224,
            "margin": 1.3,
            "flow_margin": 1.3,
            "samples": 64,
            "training": {"epochs": 25, "draws": 16, "batch": 64, "rate": 5e-4},
        },
    },
)
