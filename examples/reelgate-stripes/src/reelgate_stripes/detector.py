"""Two convolutions and a mean: the smallest detector that learns anything."""

from pydantic import Field
from torch import nn

from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Stream
from reelgate.components.layers.heads import Evidence


class Stripes(Blueprint):
    kind = "stripes"
    width: int

    def head(self, channels: int) -> nn.Module:
        return nn.Sequential(
            nn.Conv2d(channels, self.width, 5, stride=2),
            nn.BatchNorm2d(self.width),
            nn.ReLU(),
            nn.Conv2d(self.width, self.width, 3),
            nn.BatchNorm2d(self.width),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            Evidence(self.width),
        )


class Settings(FaceSettings):
    width: int = Field(ge=1, le=512)


def streams(s: Settings) -> dict[str, Stream]:
    return {"faces": Stream(s.faces(interval=5), Stripes(width=s.width), s.training)}


QUICK = {
    "width": [16, 32],
    "size": 64,
    "margin": 0.8,
    "samples": 8,
    "training": {"epochs": 8, "draws": 32, "batch": 16, "rate": 0.01},
}
PAPER = QUICK | {"size": 224, "samples": 32}
DETECTOR = Detector("stripes", Settings, streams, {"quick": QUICK, "paper": PAPER})
