"""Capsule-Forensics (Nguyen et al., 2019) on single frames: the flagship's spatial stream, with plain routing."""

from typing import Literal

from pydantic import Field
from torch import nn

from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Stream
from reelgate.components.layers.capsules import CHANNELS, CapsuleHead, PrimaryCapsules
from reelgate.components.layers.heads import Evidence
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


class PlainNet(Blueprint):
    """The same convolutions, averaged into one linear layer. It shows what the capsules and their routing add."""

    kind = "plain-head"
    capsules: int
    width: int

    def head(self, channels: int) -> nn.Module:
        maps = PrimaryCapsules(channels, self.capsules, self.width).maps
        return nn.Sequential(maps, nn.AdaptiveAvgPool2d(1), nn.Flatten(), Evidence(self.capsules * CHANNELS, 1))


class MapSettings(FaceSettings):
    trunk: str
    """The frozen network that gives the feature maps: a timm model, or a folder with one."""
    trunk_stride: int = Field(8, ge=2)
    """A convolutional trunk is cut where its maps are this many times smaller than the crop."""
    trunk_depth: float = Field(0.67, gt=0, le=1)
    """A vision transformer is cut after this share of its blocks."""

    def maps(self) -> TrunkSpec:
        """A convolutional trunk's feature maps, or a transformer's grid of patches."""
        if (spec := TrunkSpec.of(self.trunk, self.trunk_stride)).is_transformer:
            return TrunkSpec.transformer(self.trunk, self.size, "grid", (self.trunk_depth,) * 2)
        return spec


class PrimarySettings(MapSettings):
    capsules: int = Field(10, ge=1, le=64)
    """The number of primary capsules."""
    capsule_width: int = Field(ge=1, le=256)
    """The channels of each primary capsule's first convolution."""


class RoutedSettings(PrimarySettings):
    routing: Routing
    """Dynamic routing (`dra`), or the improved kind that drops opposing votes (`idra`)."""
    routing_iterations: int = Field(ge=1, le=10)
    """With one, `dra` weighs all votes equally."""
    sharpen: float = Field(0.5, ge=0, le=5)
    """The strength of an unsharp mask on each crop; 0 for none."""
    blur: float = Field(0.4, ge=0, le=5)
    """The radius in pixels of a Gaussian blur after that; 0 for none."""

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
    """Frames between crops."""
    pick: Pick = "spread"
    """Which frames are taken."""
    head: Literal["capsules", "plain"] = "capsules"
    """`plain` puts one linear layer in place of the capsules' pooling and routing."""


def streams(s: Settings) -> dict[str, Stream]:
    plain = PlainNet(trunk=s.maps(), capsules=s.capsules, width=s.capsule_width)
    faces = s.faces(s.interval, pick=s.pick, sharpen=s.sharpen, blur=s.blur)
    return {"faces": Stream(faces, plain if s.head == "plain" else s.network(), s.training)}


QUICK = {
    "routing_iterations": [1, 3],
    "trunk": "resnet18.a1_in1k",
    "capsule_width": 16,
    "size": 192,
    "margin": 0.8,
    "samples": 24,
    "training": {"epochs": 8, "draws": 12, "batch": 32, "rate": 3e-3, "pairs": True, "keep": "last"},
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
