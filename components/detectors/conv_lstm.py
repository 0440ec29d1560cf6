"""A small CNN on the first two seconds, read by an LSTM (Kaur, Kumar and Kumaraguru, 2020)."""

from itertools import pairwise

from pydantic import Field
from torch import nn

from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Stream
from reelgate.components.layers.heads import EachStep, Evidence, LastState

HIDDEN = 256


class ConvLstm(Blueprint):
    kind = "conv-lstm"
    size: int
    features: int

    def head(self, channels: int) -> nn.Module:
        layers: list[nn.Module] = []
        side = self.size
        for before, after in pairwise([channels, 32, 32, 64]):
            layers += [nn.Conv2d(before, after, 3), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
            side = (side - 2) // 2
        layers += [nn.Flatten(), nn.Linear(64 * side**2, self.features)]
        if self.steps > 1:
            layers = [EachStep(*layers), LastState(nn.LSTM, self.features, HIDDEN)]
        dense = nn.Linear(HIDDEN if self.steps > 1 else self.features, HIDDEN)
        return nn.Sequential(*layers, dense, nn.ReLU(), nn.Dropout(0.5), Evidence(HIDDEN, 1))


class Settings(FaceSettings):
    align: bool = True
    samples: int = Field(ge=2, le=512)
    seconds: float = Field(2, gt=0, le=60)
    features: int = Field(ge=1, le=8192)
    lstm: bool = True  # without it, each frame is scored alone


def streams(s: Settings) -> dict[str, Stream]:
    network = ConvLstm(steps=s.samples if s.lstm else 1, size=s.size, features=s.features)
    return {"faces": Stream(s.faces(pick="first", seconds=s.seconds), network, s.training)}


AUGMENT = {"shear": 0.2, "zoom": 0.2, "mirror": 0.5}
QUICK = {
    "size": 96,
    "margin": 0.8,
    "samples": 6,
    "features": 128,
    "training": {"epochs": 8, "draws": 2, "batch": 8, "rate": [1e-3, 3e-4], "pairs": True, "augment": {"mirror": 0.5}},
}
PAPER = {
    "size": 128,
    "margin": 1.3,
    "samples": 48,
    "features": 2048,
    "training": {"epochs": 25, "draws": 1, "batch": 8, "rate": [1e-4, 3e-4], "augment": AUGMENT},
}
DETECTOR = Detector("conv-lstm", Settings, streams, {"quick": QUICK, "paper": PAPER})
