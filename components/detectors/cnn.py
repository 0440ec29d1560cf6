"""Any timm classifier on single frames."""

from typing import NamedTuple

from pydantic import Field
from torch import nn

from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Stream
from reelgate.components.layers.heads import Evidence
from reelgate.components.layers.trunks import TrunkSpec, Tuned
from reelgate.components.video.inputs import Pick


class Named(NamedTuple):
    trunk: str
    hidden: int = 0


NAMED = {
    "xception": Named("legacy_xception.tf_in1k", 512),
    "vgg19": Named("vgg19.tv_in1k"),
    "resnet": Named("resnet50.a1_in1k"),
    "mobilenet": Named("mobilenetv2_100.ra_in1k"),
}


class Classifier(Blueprint):
    kind = "classifier"
    hidden: int = 0

    def head(self, channels: int) -> nn.Module:
        if self.hidden:
            return nn.Sequential(nn.Linear(channels, self.hidden), nn.ReLU(), Evidence(self.hidden, 1))
        return Evidence(channels, 1)


class Settings(FaceSettings):
    trunk: str  # one of NAMED, a timm name or a folder
    tuned: Tuned = "all"
    pick: Pick = "spread"
    interval: int = Field(5, ge=1, le=300)


def streams(s: Settings) -> dict[str, Stream]:
    named = NAMED.get(s.trunk.lower(), Named(s.trunk))
    network = Classifier(trunk=TrunkSpec.of(named.trunk, 0, s.tuned, s.size), hidden=named.hidden)
    return {"faces": Stream(s.faces(s.interval, pick=s.pick), network, s.training)}


QUICK = {
    "trunk": "mobilenet",
    "size": 128,
    "margin": 0.8,
    "samples": 12,
    "training": {"epochs": 4, "draws": 8, "batch": 16, "rate": [1e-3, 3e-4], "clip": 1, "augment": {"mirror": 0.5}},
}
PAPER = {
    "trunk": "xception",
    "size": 299,
    "margin": 1.3,
    "samples": 32,
    "training": {"epochs": 15, "draws": 16, "batch": 32, "rate": [2e-4, 5e-5], "augment": {"mirror": 0.5}},
}
DETECTOR = Detector("cnn", Settings, streams, {"quick": QUICK, "paper": PAPER})
