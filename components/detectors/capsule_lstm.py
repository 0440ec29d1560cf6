"""Primary capsules on each of ten frames, read by an LSTM (Mehra, Spreeuwers and Strisciuglio, 2021)."""

from typing import Literal

from pydantic import Field
from torch import nn

from reelgate.components.detectors.base import Blueprint, Detector, Stream
from reelgate.components.detectors.capsule import PrimarySettings
from reelgate.components.layers.capsules import PRIMARY_SIZE, PrimaryCapsules
from reelgate.components.layers.heads import EachStep, Evidence, LastState
from reelgate.components.layers.trunks import CLIP_BASE


class CapsuleLstm(Blueprint):
    kind = "capsule-lstm"
    capsules: int
    width: int
    hidden: int

    def head(self, channels: int) -> nn.Module:
        return nn.Sequential(
            EachStep(PrimaryCapsules(channels, self.capsules, self.width, variance=True), nn.Flatten()),
            LastState(nn.LSTM, self.capsules * PRIMARY_SIZE, self.hidden),
            nn.Linear(self.hidden, 256),
            nn.ReLU(),
            nn.Dropout(0.5),
            Evidence(256),
        )


class Settings(PrimarySettings):
    pick: Literal["first", "equal-interval", "most-changes"]
    """Which frames are taken."""
    samples: int = Field(10, ge=2, le=512)
    """The frames of the sequence."""
    hidden: int = Field(ge=1, le=4096)
    """The LSTM's units."""


def streams(s: Settings) -> dict[str, Stream]:
    trunk = s.maps()
    network = CapsuleLstm(trunk=trunk, steps=s.samples, capsules=s.capsules, width=s.capsule_width, hidden=s.hidden)
    return {"faces": Stream(s.faces(pick=s.pick), network, s.training)}


PICKS = ["equal-interval", "first", "most-changes"]
QUICK = {
    "pick": PICKS,
    "trunk": CLIP_BASE,
    "capsule_width": 16,
    "hidden": 64,
    "size": 160,
    "margin": 0.85,
    "align": True,
    "training": {
        "epochs": 2,
        "draws": 4,
        "batch": 8,
        "rate": 3e-3,
        "weight_decay": 1e-4,
        "clip": 1,
        "pairs": True,
        "keep": "last",
    },
}
PAPER = {
    "pick": PICKS,
    "trunk": "vgg19.tv_in1k",
    "capsule_width": 64,
    "hidden": 512,
    "size": 224,
    "margin": 1.7,
    "training": {
        "epochs": 25,
        "draws": 1,
        "batch": 8,
        "rate": 1e-3,
        "weight_decay": 1e-4,
        "augment": {"mirror": 0.5, "colour": 0.33},
    },
}
DETECTOR = Detector("capsule-lstm", Settings, streams, {"quick": QUICK, "paper": PAPER})
