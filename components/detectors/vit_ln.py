"""A pretrained vision transformer of which only the LayerNorms learn, as in GenD."""

import math

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import normalize

from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Stream, label_loss
from reelgate.components.layers.heads import Evidence
from reelgate.components.layers.trunks import CLIP_LARGE, TrunkSpec

ALIGNMENT, UNIFORMITY = 0.1, 0.5


def alignment_and_uniformity(points: Tensor, fake: Tensor) -> tuple[Tensor, Tensor]:
    """How far apart points of one label are, and how crowded all of them are."""
    first, second = torch.triu_indices(len(points), len(points), 1, device=points.device)
    squares = (points[first] - points[second]).square().sum(dim=1)
    alike = fake[first] == fake[second]
    return (squares * alike).sum() / alike.sum().clamp(min=1), (-2 * squares).logsumexp(0) - math.log(len(squares))


class OnSphere(nn.Module):
    def __init__(self, channels: int, scale: float) -> None:
        super().__init__()
        self.linear, self.scale = Evidence(channels), scale
        nn.init.zeros_(self.linear.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.linear(self.scale * normalize(tokens.float()))


class VitLn(Blueprint):
    kind = "vit-ln"
    scale: float

    def head(self, channels: int) -> OnSphere:
        return OnSphere(channels, self.scale)

    def loss(self, head: OnSphere, features: Tensor, fake: Tensor, progress: Tensor) -> Tensor:
        alignment, uniformity = alignment_and_uniformity(normalize(features.float()), fake)
        return label_loss(head(features), fake) + ALIGNMENT * alignment + UNIFORMITY * uniformity


class Settings(FaceSettings):
    trunk: str
    align: bool = True
    interval: int = Field(5, ge=1, le=300)
    scale: float = Field(gt=0, le=100)  # on the unit vector, so that the linear layer grows within a short run


def streams(s: Settings) -> dict[str, Stream]:
    network = VitLn(trunk=TrunkSpec.of(s.trunk, 0, "norms", s.size), scale=s.scale)
    return {"faces": Stream(s.faces(s.interval), network, s.training)}


AUGMENT = {"mirror": 0.5, "zoom": 0.08, "shift": 0.04, "colour": 0.3, "rescale": 0.1, "blur": 0.1, "recompress": 0.2}
TRAINING = {"weight_decay": 0, "pairs": True, "augment": AUGMENT}
QUICK = {
    "trunk": "vit_small_patch14_dinov2.lvd142m",
    "size": 140,
    "margin": 0.9,
    "samples": 10,
    "scale": 8,
    "training": TRAINING | {"epochs": 2, "draws": 16, "batch": 16, "rate": [3e-3, 1e-3], "blend": 0.3, "keep": "last"},
}
PAPER = {
    "trunk": CLIP_LARGE,
    "size": 224,
    "margin": 1.3,
    "samples": 32,
    "scale": 1,
    "training": TRAINING | {"epochs": 20, "draws": 16, "batch": 96, "rate": 3e-4, "blend": [0, 0.3]},
}
DETECTOR = Detector("vit-ln", Settings, streams, {"quick": QUICK, "paper": PAPER})
