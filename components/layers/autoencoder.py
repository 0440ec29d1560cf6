"""A sparse autoencoder for the patches of a picture."""

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss


def sparsity_penalty(target: float, activity: Tensor) -> Tensor:
    """The sum over units of KL(target ‖ the unit's mean activation)."""
    activity = activity.float().clamp(1e-6, 1 - 1e-6)
    return (target * torch.log(target / activity) + (1 - target) * torch.log((1 - target) / (1 - activity))).sum()


class SparseAutoencoder(nn.Module):
    """Pictures to a grid of codes. A convolution whose stride is its size is one dense layer for every patch."""

    def __init__(self, patch: int, hidden: int, channels: int = 3) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Conv2d(channels, hidden, patch, patch), nn.Sigmoid())
        self.decoder = nn.ConvTranspose2d(hidden, channels, patch, patch)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.encoder(pictures)

    def loss(self, pictures: Tensor, codes: Tensor, target: float, alpha: float, beta: float) -> Tensor:
        weights = sum(weight.abs().sum() for name, weight in self.named_parameters() if name.endswith("weight"))
        sparsity = sparsity_penalty(target, codes.mean(dim=(0, 2, 3)))
        return mse_loss(self.decoder(codes), pictures) + alpha * weights + beta * sparsity
