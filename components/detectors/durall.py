"""Logistic regression on a crop's spectrum (Durall et al., 2020)."""

import torch
from pydantic import Field
from torch import Tensor, nn

from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Stream
from reelgate.components.layers.heads import Evidence

LUMA = (0.299, 0.587, 0.114)


class Spectrum(nn.Module):
    """The log Fourier amplitude of the grey picture, averaged over each ring of frequencies."""

    rings: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        frequencies = torch.fft.fftfreq(size, 1 / size)
        radii = torch.hypot(frequencies[:, None], frequencies).round().long().flatten()
        members = nn.functional.one_hot(radii).float()
        self.register_buffer("rings", members / members.sum(dim=0).clamp(min=1), persistent=False)

    def forward(self, pictures: Tensor) -> Tensor:
        with torch.autocast(pictures.device.type, enabled=False):
            grey = torch.einsum("bchw,c->bhw", pictures.float(), self.rings.new_tensor(LUMA))
            return (torch.fft.fft2(grey).abs() + 1e-6).log().flatten(1) @ self.rings


class Durall(Blueprint):
    kind = "durall"
    size: int

    def head(self, channels: int) -> nn.Module:
        spectrum = Spectrum(self.size)
        rings = spectrum.rings.shape[1]
        # The batch norm only standardises, so the model stays linear.
        return nn.Sequential(spectrum, nn.BatchNorm1d(rings, affine=False, momentum=None), Evidence(rings, 1))


class Settings(FaceSettings):
    size: int = Field(ge=32, le=384)
    interval: int = Field(5, ge=1, le=300)


def streams(s: Settings) -> dict[str, Stream]:
    return {"faces": Stream(s.faces(s.interval), Durall(size=s.size), s.training)}


TRAINING = {"epochs": 8, "draws": 12, "batch": 32, "rate": 0.02, "weight_decay": [0.01, 1]}
QUICK = {"size": 128, "margin": 0.8, "samples": 12, "training": TRAINING}
PAPER = {"size": 256, "margin": 1.0, "samples": 32, "training": TRAINING | {"epochs": 20}}
DETECTOR = Detector("durall", Settings, streams, {"quick": QUICK, "paper": PAPER})
