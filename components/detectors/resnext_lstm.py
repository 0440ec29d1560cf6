"""ResNeXt-50 on each picture of a sequence, read by an LSTM. After "Deepfake Detection System"."""

from typing import Literal

from pydantic import Field
from torch import nn

from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Stream
from reelgate.components.layers.heads import EachStep, Evidence, LastState
from reelgate.components.layers.trunks import TrunkSpec, Tuned

WIDTH = 64  # of the convolutions that follow a cut trunk


class ResnextLstm(Blueprint):
    kind = "resnext-lstm"
    hidden: int

    def head(self, channels: int) -> nn.Module:
        pooling = [_learned_pooling(channels)] if self.trunk and self.trunk.stride else []
        lstm = LastState(nn.LSTM, WIDTH if pooling else channels, self.hidden)
        return nn.Sequential(*pooling, lstm, nn.LeakyReLU(), nn.Dropout(0.4), Evidence(self.hidden))


def _learned_pooling(channels: int) -> nn.Module:
    """A plain mean of a frozen trunk's maps tells what is in the picture, and loses the faint traces of forgery."""
    return EachStep(
        *(nn.Conv2d(channels, WIDTH, 1), nn.BatchNorm2d(WIDTH), nn.ReLU()),
        *(nn.Conv2d(WIDTH, WIDTH, 3, padding=1), nn.BatchNorm2d(WIDTH), nn.ReLU()),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.BatchNorm1d(WIDTH)),
    )


class Settings(FaceSettings):
    trunk: str = "resnext50_32x4d.a1h_in1k"
    """A convolutional timm model, or a folder with one."""
    trunk_stride: int = Field(0, ge=0)
    """The trunk is cut where its maps are this many times smaller than the crop; with 0, its pooled output is read."""
    tuned: Tuned
    """Which of the trunk's weights learn."""
    pictures: Literal["rgb", "flow"] = "rgb"
    """Whether the trunk sees the face itself, or its optical flow."""
    burst: int = Field(1, ge=1, le=32)
    """Above 1, the video is read in bursts of this many consecutive frames, and not as one sequence from its start."""
    samples: int = Field(ge=2, le=512)
    """The frames of the one sequence, or the most bursts that are taken from a video."""
    interval: int = Field(ge=1, le=300)
    """Frames between the samples, and between the two frames of a flow."""
    hidden: int = Field(ge=1, le=4096)
    """The LSTM's units."""


def streams(s: Settings) -> dict[str, Stream]:
    frames = s.faces(s.interval, burst=s.burst) if s.burst > 1 else s.faces(s.interval, pick="first")
    trunk = TrunkSpec.of(s.trunk, s.trunk_stride, s.tuned, s.size)
    network = ResnextLstm(trunk=trunk, steps=s.burst if s.burst > 1 else s.samples, hidden=s.hidden)
    recipe = s.training.for_flow() if s.pictures == "flow" else s.training
    return {"faces": Stream(frames.model_copy(update={"kind": s.pictures}), network, recipe)}


QUICK = {
    "tuned": "nothing",
    "trunk_stride": 8,
    "pictures": "flow",
    "size": 112,
    "margin": 1.0,
    "burst": 4,
    "samples": 8,
    "interval": 1,
    "hidden": 64,
    "training": {"epochs": 4, "draws": 12, "batch": 16, "rate": [3e-3, 1e-3], "pairs": True, "keep": "last"},
}
PAPER = {
    "tuned": "all",
    "size": 112,
    "margin": 1.0,
    "samples": 150,
    "interval": 1,
    "hidden": 2048,
    "training": {"epochs": 20, "draws": 1, "batch": 4, "rate": [1e-5, 1e-4]},
}
DETECTOR = Detector("resnext-lstm", Settings, streams, {"quick": QUICK, "paper": PAPER})
