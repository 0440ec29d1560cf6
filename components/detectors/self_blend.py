"""Our recipe for fakes from unknown tools: the first stages of a CNN, tuned on pairs and on self-blended fakes."""

from pydantic import Field
from torch import nn

from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Stream
from reelgate.components.layers.heads import Evidence
from reelgate.components.layers.trunks import TrunkSpec

WIDTH = 256


class Traces(Blueprint):
    kind = "traces"

    def head(self, channels: int) -> nn.Module:
        found = nn.Conv2d(channels, WIDTH, 1), nn.BatchNorm2d(WIDTH), nn.ReLU()
        return nn.Sequential(*found, nn.AdaptiveAvgPool2d(1), nn.Flatten(), Evidence(WIDTH, 1))


class Settings(FaceSettings):
    trunk: str
    trunk_stride: int = Field(ge=2)
    interval: int = Field(5, ge=1, le=300)


def streams(s: Settings) -> dict[str, Stream]:
    return {
        "faces": Stream(s.faces(s.interval), Traces(trunk=TrunkSpec.of(s.trunk, s.trunk_stride, "all")), s.training)
    }


TRAINING = {"pairs": True, "clip": 1, "keep": "last"}
MILD = {"mirror": 0.5, "colour": 0.5, "rescale": 0.05, "blur": 0.025, "recompress": 0.05}
HARSH = {"mirror": 0.5, "colour": 0.5, "rescale": 0.2, "blur": 0.1, "recompress": 0.5, "zoom": 0.1, "shift": 0.05}
QUICK = {
    "trunk": "tf_efficientnetv2_b0.in1k",
    "trunk_stride": 16,
    "size": 128,
    "margin": 0.8,
    "samples": 24,
    # Short on purpose: with few real videos, a longer run learns them by heart and calls every stranger fake.
    "training": TRAINING | {"epochs": 2, "draws": 40, "batch": 16, "rate": 1e-3, "blend": [0.5, 0.7], "augment": MILD},
}
PAPER = {
    "trunk": "tf_efficientnet_b4.ns_jft_in1k",
    "trunk_stride": 32,
    "size": 380,
    "margin": 1.3,
    "samples": 32,
    "training": TRAINING | {"epochs": 25, "draws": 8, "batch": 32, "rate": 3e-4, "blend": [1, 0.5], "augment": HARSH},
}
DETECTOR = Detector("self-blend", Settings, streams, {"quick": QUICK, "paper": PAPER})
