"""A CNN on a few consecutive frames, read both ways by a GRU (Sabir et al., 2019)."""

from pydantic import Field
from torch import nn

from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Stream
from reelgate.components.layers.heads import Evidence, LastState
from reelgate.components.layers.trunks import TrunkSpec, Tuned


class Crnn(Blueprint):
    kind = "crnn"
    hidden: int

    def head(self, channels: int) -> nn.Module:
        return nn.Sequential(LastState(nn.GRU, channels, self.hidden, bidirectional=True), Evidence(2 * self.hidden))


class Settings(FaceSettings):
    trunk: str
    tuned: Tuned
    align: bool = True
    frames: int = Field(5, ge=2, le=32)  # in each of the `samples` sequences
    hidden: int = Field(ge=1, le=4096)


def streams(s: Settings) -> dict[str, Stream]:
    network = Crnn(trunk=TrunkSpec.of(s.trunk, 0, s.tuned, s.size), steps=s.frames, hidden=s.hidden)
    return {"faces": Stream(s.faces(burst=s.frames), network, s.training)}


QUICK = {
    "trunk": "mobilenetv2_100.ra_in1k",
    "tuned": "nothing",
    "size": 160,
    "margin": 0.9,
    "samples": 6,
    "hidden": [128, 32],
    "training": {"epochs": 8, "draws": 4, "batch": 16, "rate": [1e-3, 3e-4], "clip": 1},
}
PAPER = {
    "trunk": "resnet50.a1_in1k",
    "tuned": "all",
    "size": 224,
    "margin": 1.3,
    "samples": 16,
    "hidden": [512, 128],
    "training": {"epochs": 20, "draws": 4, "batch": 16, "rate": 1e-4},
}
DETECTOR = Detector("crnn", Settings, streams, {"quick": QUICK, "paper": PAPER})
