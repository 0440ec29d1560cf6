"""The capsule head of Capsule-Forensics (Nguyen et al., 2019), with all capsules computed at once."""

import torch
from torch import Tensor, nn

from reelgate.components.layers.routing import Router, Routing, squash

CHANNELS = 16  # of each capsule's second convolution
PRIMARY_SIZE, OUTPUT_SIZE = 8, 4
VOTE_DROPOUT = 0.05


class PrimaryCapsules(nn.Module):
    """Feature maps to (batch, capsules, 8). A group of each convolution is one capsule.

    Each channel is pooled to its mean and its standard deviation, or with `variance` to its mean and its variance.
    """

    def __init__(self, channels: int, capsules: int, width: int, variance: bool = False) -> None:
        super().__init__()
        self.variance = variance
        self.capsules = n = capsules
        self.maps = nn.Sequential(
            nn.Conv2d(channels, n * width, 3, padding=1),
            nn.BatchNorm2d(n * width),
            nn.ReLU(inplace=True),
            nn.Conv2d(n * width, n * CHANNELS, 3, padding=1, groups=n),
            nn.BatchNorm2d(n * CHANNELS),
            nn.ReLU(inplace=True),
        )
        self.summary = nn.Sequential(
            nn.Conv1d(n * 2, n * 8, 5, stride=2, padding=2, groups=n),
            nn.BatchNorm1d(n * 8),
            nn.Conv1d(n * 8, n, 3, padding=1, groups=n),
            nn.BatchNorm1d(n),
        )

    def forward(self, features: Tensor) -> Tensor:
        maps = self.maps(features).float()
        # What follows is tiny, and too sensitive for half precision.
        with torch.autocast(maps.device.type, enabled=False):
            mean = maps.mean(dim=(2, 3), keepdim=True)
            variance = (maps - mean).square().sum(dim=(2, 3)) / (maps[0, 0].numel() - 1)
            # Without the small number, a dead channel would have no finite gradient.
            spread = variance if self.variance else (variance + 1e-8).sqrt()
            moments = [moment.reshape(-1, self.capsules, CHANNELS) for moment in (mean, spread)]
            return self.summary(torch.stack(moments, dim=2).flatten(1, 2))


class CapsuleHead(nn.Module):
    """Feature maps to the real and the fake capsule: (batch, 2, 4)."""

    def __init__(self, channels: int, capsules: int, width: int, routing: Routing, iterations: int) -> None:
        super().__init__()
        self.primary = PrimaryCapsules(channels, capsules, width)
        self.matrices = nn.Parameter(torch.randn(2, capsules, OUTPUT_SIZE, PRIMARY_SIZE))
        self.dropout = nn.Dropout(VOTE_DROPOUT)
        self.route = Router(routing, iterations)

    def forward(self, features: Tensor) -> Tensor:
        capsules = squash(self.primary(features))
        with torch.autocast(capsules.device.type, enabled=False):
            votes = torch.einsum("jiop,bip->bjio", self.matrices, capsules)
            return self.route(self.dropout(votes))
