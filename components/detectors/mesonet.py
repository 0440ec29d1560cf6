"""Meso-4 (Afchar et al., 2018): four small convolutions, trained from nothing."""

from pydantic import Field
from torch import nn

from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Stream
from reelgate.components.layers.heads import Evidence

STAGES = [(8, 3, 2), (8, 5, 2), (16, 5, 2), (16, 5, 4)]  # channels, kernel, pool


class Meso4(Blueprint):
    kind = "meso-4"
    size: int

    def head(self, channels: int) -> nn.Module:
        layers: list[nn.Module] = []
        for width, kernel, pool in STAGES:
            convolution = nn.Conv2d(channels, width, kernel, padding=kernel // 2)
            layers += [convolution, nn.ReLU(), nn.BatchNorm2d(width), nn.MaxPool2d(pool)]
            channels = width
        dense = nn.Linear(channels * (self.size // 32) ** 2, 16)
        return nn.Sequential(
            *layers, nn.Flatten(), nn.Dropout(0.5), dense, nn.LeakyReLU(0.1), nn.Dropout(0.5), Evidence(16, 1)
        )


class Settings(FaceSettings):
    interval: int = Field(5, ge=1, le=300)


def streams(s: Settings) -> dict[str, Stream]:
    return {"faces": Stream(s.faces(s.interval), Meso4(size=s.size), s.training)}


AUGMENT = {"mirror": 0.5, "zoom": 0.1, "colour": 0.3}
QUICK = {
    "size": 128,
    "margin": 0.8,
    "samples": 12,
    "training": {
        "epochs": 8,
        "draws": 12,
        "batch": 32,
        "rate": [3e-3, 1e-3],
        "pairs": True,
        "augment": {"mirror": 0.5},
    },
}
PAPER = {
    "size": 256,
    "margin": 1.3,
    "samples": 50,
    "training": {"epochs": 30, "draws": 32, "batch": 76, "rate": [1e-3, 3e-4], "augment": AUGMENT},
}
DETECTOR = Detector("mesonet", Settings, streams, {"quick": QUICK, "paper": PAPER})
