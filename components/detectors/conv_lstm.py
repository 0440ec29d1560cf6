"""A small CNN on face crops, read by an LSTM (Kaur, Kumar and Kumaraguru, 2020)."""

from itertools import pairwise

from pydantic import Field
from torch import nn

from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Stream
from reelgate.components.layers.heads import EachStep, Evidence, LastState, MeanStep
from reelgate.components.layers.residuals import Residuals

FILTERS, HIDDEN = (32, 32, 64), 256


class ConvLstm(Blueprint):
    kind = "conv-lstm"
    size: int
    features: int

    def head(self, channels: int) -> nn.Module:
        layers: list[nn.Module] = []
        side = self.size
        for before, after in pairwise([channels, *FILTERS]):
            layers += [nn.Conv2d(before, after, 3), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
            side = (side - 2) // 2
        layers += [nn.Flatten(), nn.Linear(FILTERS[-1] * side**2, self.features)]
        if self.steps > 1:
            layers = [EachStep(*layers), LastState(nn.LSTM, self.features, HIDDEN)]
        return nn.Sequential(*layers, *_classifier(HIDDEN if self.steps > 1 else self.features))


class ResidualConvLstm(ConvLstm):
    """The same convolutions on residuals. Each quarter of their maps is averaged, or it would learn faces by heart."""

    kind = "residual-conv-lstm"
    lstm: bool

    def head(self, channels: int) -> nn.Module:
        layers: list[nn.Module] = [nn.AvgPool2d(2), nn.BatchNorm2d(Residuals.channels)]
        for before, after in pairwise([Residuals.channels, *FILTERS]):
            layers += [nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2)]
        side = self.size // 16
        quarters = nn.AvgPool2d(side - side // 2, side // 2)  # they overlap where the side is odd
        return nn.Sequential(
            Residuals(),
            EachStep(*layers, quarters, nn.Flatten(), nn.Linear(4 * FILTERS[-1], self.features)),
            LastState(nn.LSTM, self.features, HIDDEN) if self.lstm else MeanStep(),
            *_classifier(HIDDEN if self.lstm else self.features),
        )


def _classifier(inputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, HIDDEN), nn.ReLU(), nn.Dropout(0.5), Evidence(HIDDEN, 1)]


class Settings(FaceSettings):
    residuals: bool = False
    """Read the noise and flicker in short bursts of frames, in place of the pixels of the first seconds."""
    burst: int = Field(4, ge=2, le=32)
    """With `residuals`: the consecutive frames in a burst."""
    samples: int = Field(ge=2, le=512)
    """The frames of the sequence or, with `residuals`, the most bursts that are taken from a video."""
    seconds: float = Field(2, gt=0, le=60)
    """Without `residuals`: the time over which the frames are spread."""
    features: int = Field(ge=1, le=8192)
    """The numbers that the convolutions make of each frame."""
    lstm: bool = True
    """Without the LSTM each frame is scored alone or, with `residuals`, a burst's features are averaged."""


def streams(s: Settings) -> dict[str, Stream]:
    if s.residuals:
        on_bursts = ResidualConvLstm(steps=s.burst, size=s.size, features=s.features, lstm=s.lstm)
        return {"faces": Stream(s.faces(burst=s.burst), on_bursts, s.training)}
    network = ConvLstm(steps=s.samples if s.lstm else 1, size=s.size, features=s.features)
    return {"faces": Stream(s.faces(pick="first", seconds=s.seconds), network, s.training)}


AUGMENT = {"shear": 0.2, "zoom": 0.2, "mirror": 0.5}
QUICK = {
    "residuals": True,
    "size": 128,
    "margin": 0.8,
    "samples": 8,
    "features": 128,
    "training": {
        "epochs": 2,
        "draws": 10,
        "batch": 8,
        "rate": [1e-3, 3e-4],
        "pairs": True,
        "keep": "average",
        "augment": {"mirror": 0.5},
    },
}
PAPER = {
    "align": True,
    "size": 128,
    "margin": 1.3,
    "samples": 48,
    "features": 2048,
    "training": {"epochs": 25, "draws": 1, "batch": 8, "rate": [1e-4, 3e-4], "augment": AUGMENT},
}
DETECTOR = Detector("conv-lstm", Settings, streams, {"quick": QUICK, "paper": PAPER})
