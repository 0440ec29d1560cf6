"""Capsule-Forensics (Nguyen et al., 2019) on single frames: the flagship's spatial stream, with plain routing."""

from pydantic import Field

from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Stream
from reelgate.components.layers.capsules import CapsuleHead
from reelgate.components.layers.routing import Routing
from reelgate.components.layers.trunks import TrunkSpec
from reelgate.components.video.inputs import Pick


class CapsuleNet(Blueprint):
    kind = "capsule"
    capsules: int
    width: int
    routing: Routing
    iterations: int

    def head(self, channels: int) -> CapsuleHead:
        return CapsuleHead(channels, self.capsules, self.width, self.routing, self.iterations)


class PrimarySettings(FaceSettings):
    trunk: str
    trunk_stride: int = Field(8, ge=2)
    trunk_depth: float = Field(0.67, gt=0, le=1)  # a transformer is cut by this share of its blocks instead
    capsules: int = Field(10, ge=1, le=64)
    capsule_width: int = Field(ge=1, le=256)

    def maps(self) -> TrunkSpec:
        """A convolutional trunk's feature maps, or a transformer's grid of patches."""
        if (spec := TrunkSpec.of(self.trunk, self.trunk_stride)).is_transformer:
            return TrunkSpec.transformer(self.trunk, self.size, "grid", (self.trunk_depth,) * 2)
        return spec


class RoutedSettings(PrimarySettings):
    routing: Routing
    routing_iterations: int = Field(ge=1, le=10)
    sharpen: float = Field(0.5, ge=0, le=5)
    blur: float = Field(0.4, ge=0, le=5)

    def network(self) -> CapsuleNet:
        return CapsuleNet(
            trunk=self.maps(),
            capsules=self.capsules,
            width=self.capsule_width,
            routing=self.routing,
            iterations=self.routing_iterations,
        )


class Settings(RoutedSettings):
    routing: Routing = "dra"
    interval: int = Field(10, ge=1, le=300)
    pick: Pick = "spread"


def streams(s: Settings) -> dict[str, Stream]:
    return {"faces": Stream(s.faces(s.interval, pick=s.pick, sharpen=s.sharpen, blur=s.blur), s.network(), s.training)}


QUICK = {
    "routing_iterations": [3, 2],
    "trunk": "resnet18.a1_in1k",
    "capsule_width": 16,
    "size": 192,
    "margin": 0.8,
    "samples": 24,
    "training": {"epochs": 8, "draws": 12, "batch": 32, "rate": 3e-3},
}
PAPER = {
    "routing_iterations": [3, 1, 2, 4, 5],
    "trunk": "vgg19.tv_in1k",
    "capsule_width": 64,
    "size": 224,
    "margin": 1.3,
    "samples": 64,
    "training": {"epochs": 25, "draws": 16, "batch": 64, "rate": 5e-4},
}
DETECTOR = Detector("capsule", Settings, streams, {"quick": QUICK, "paper": PAPER})
