"""ResNeXt-50 on the faces of the first 150 frames, read by an LSTM. After "Deepfake Detection System"."""

from pydantic import Field
from torch import nn

from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Stream
from reelgate.components.layers.heads import Evidence, LastState
from reelgate.components.layers.trunks import TrunkSpec, Tuned


class ResnextLstm(Blueprint):
    kind = "resnext-lstm"
    hidden: int

    def head(self, channels: int) -> nn.Module:
        return nn.Sequential(
            LastState(nn.LSTM, channels, self.hidden), nn.LeakyReLU(), nn.Dropout(0.4), Evidence(self.hidden)
        )


class Settings(FaceSettings):
    trunk: str = "resnext50_32x4d.a1h_in1k"
    tuned: Tuned
    samples: int = Field(ge=2, le=512)
    interval: int = Field(ge=1, le=300)
    hidden: int = Field(ge=1, le=4096)


def streams(s: Settings) -> dict[str, Stream]:
    network = ResnextLstm(trunk=TrunkSpec.of(s.trunk, 0, s.tuned, s.size), steps=s.samples, hidden=s.hidden)
    return {"faces": Stream(s.faces(s.interval, pick="first"), network, s.training)}


QUICK = {
    "tuned": "nothing",
    "size": 112,
    "margin": 1.0,
    "samples": 15,
    "interval": 10,
    "hidden": [256, 64],
    "training": {"epochs": 10, "draws": 1, "batch": 4, "rate": [1e-3, 3e-4], "clip": 1},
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
