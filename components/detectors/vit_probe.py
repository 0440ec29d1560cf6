"""A linear probe on the middle blocks of a frozen vision transformer. Its features are cached, so fits are cheap."""

from pydantic import Field
from torch import nn

from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Stream
from reelgate.components.layers.heads import Evidence
from reelgate.components.layers.trunks import CLIP_BASE, CLIP_LARGE, TrunkSpec


class Probe(Blueprint):
    kind = "probe"

    def head(self, channels: int) -> nn.Module:
        linear = Evidence(channels, 1)
        nn.init.zeros_(linear.weight)
        return nn.Sequential(nn.BatchNorm1d(channels, affine=False, momentum=None), linear)


class Settings(FaceSettings):
    trunk: str
    trunk_depth: float = Field(gt=0, le=1)  # the blocks from this share of the trunk on are read
    align: bool = True
    interval: int = Field(10, ge=1, le=300)


def streams(s: Settings) -> dict[str, Stream]:
    trunk = TrunkSpec.transformer(s.trunk, s.size, "summary", (s.trunk_depth, 1))
    return {"faces": Stream(s.faces(s.interval), Probe(trunk=trunk), s.training)}


TRAINING = {"epochs": 2, "draws": 24, "batch": 128, "rate": [2e-4, 6e-4], "keep": "average", "folds": 4, "pairs": True}
QUICK = {
    "trunk": CLIP_BASE,
    "trunk_depth": 0.33,
    "size": 160,
    "margin": 0.85,
    "samples": 8,
    "training": TRAINING | {"blobs": 0.2, "blend": 0.15, "reconstructions": 0.15},
}
PAPER = QUICK | {"trunk": CLIP_LARGE, "size": 224, "samples": 32, "interval": 5}
DETECTOR = Detector("vit-probe", Settings, streams, {"quick": QUICK, "paper": PAPER})
