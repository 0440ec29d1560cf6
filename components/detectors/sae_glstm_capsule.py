"""Patches through a sparse autoencoder, a graph LSTM and capsules of graph convolutions.

After "Deep fake detection using a sparse auto encoder with a graph capsule dual graph CNN", which gives no sizes and
no graph. Here the nodes are the patches of a crop, as pixels or as a pretrained trunk's features.
"""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import interpolate, mse_loss

from reelgate.components.detectors.base import Blueprint, Detector, Stream, label_loss
from reelgate.components.detectors.capsule import MapSettings
from reelgate.components.layers import graphs
from reelgate.components.layers.autoencoder import SparseAutoencoder
from reelgate.components.layers.capsules import OUTPUT_SIZE
from reelgate.components.layers.graph_lstm import GraphLstm, tree_order
from reelgate.components.layers.routing import Router, squash
from reelgate.components.layers.trunks import CLIP_BASE

LAYERS, CAPSULES, CAPSULE_SIZE = 4, 3, 16


class GraphCapsules(nn.Module):
    order: Tensor
    spreaders: Tensor  # the local graph's matrix and the global one's, in tree order

    def __init__(self, channels: int, grid: int, patch: int, code: int, hidden: int, iterations: int) -> None:
        super().__init__()
        self.side = grid * patch
        self.route = Router("dra", iterations)
        self.autoencoder = SparseAutoencoder(patch, code, channels)
        self.standardise = nn.BatchNorm2d(code)  # sparse codes are too faint to open a gate
        self.lstm = GraphLstm(code, hidden, LAYERS)
        self.convolution = nn.Linear(2 * hidden, CAPSULES * CAPSULE_SIZE, bias=False)  # shared by both graphs
        self.centre = nn.BatchNorm1d(CAPSULES * CAPSULE_SIZE)
        self.matrices = nn.Parameter(torch.randn(2, CAPSULES, OUTPUT_SIZE, CAPSULE_SIZE))
        edges, order = graphs.grid_edges(grid), tree_order(grid)
        both = edges + np.eye(len(edges)), graphs.ppmi(graphs.co_occurrences(edges, np.random.default_rng(0)))
        spreaders = torch.from_numpy(np.stack([graphs.normalised(matrix) for matrix in both])).float()
        self.register_buffer("order", order)
        self.register_buffer("spreaders", spreaders[:, order][:, :, order])

    def forward(self, maps: Tensor) -> Tensor:
        return self.branches(self.autoencoder(self.on_grid(maps)))[0]

    def on_grid(self, maps: Tensor) -> Tensor:
        """A trunk's maps may be of any size."""
        return maps if maps.shape[-1] == self.side else interpolate(maps, self.side, mode="bilinear")

    def branches(self, codes: Tensor) -> Tensor:
        """The routed output of the local branch, and of the global one."""
        with torch.autocast(codes.device.type, enabled=False):
            nodes = self.lstm(self.standardise(codes.float()).flatten(2).transpose(1, 2)[:, self.order])
            spread = torch.einsum("gmn,bnc->gbmc", self.spreaders, self.convolution(nodes)).relu()
            capsules = squash(self.centre(spread.mean(dim=2).flatten(0, 1)).unflatten(1, (CAPSULES, -1)))
            votes = torch.einsum("jiop,bip->bjio", self.matrices, capsules)
            return self.route(votes).unflatten(0, (2, -1))


class GraphNet(Blueprint):
    kind = "sae-glstm-capsule"
    grid: int
    patch: int
    code: int
    hidden: int
    routing_iterations: int
    sparsity: float
    alpha: float
    beta: float
    consistency: float

    def head(self, channels: int) -> GraphCapsules:
        return GraphCapsules(channels, self.grid, self.patch, self.code, self.hidden, self.routing_iterations)

    def loss(self, head: GraphCapsules, features: Tensor, fake: Tensor, progress: Tensor) -> Tensor:
        codes = head.autoencoder(features := head.on_grid(features))
        local, overall = head.branches(codes)
        ramp = torch.exp(-5 * (1 - (2 * progress).clamp(max=1)) ** 2)  # full from halfway
        return (
            label_loss(local, fake)
            + self.consistency * ramp * mse_loss(local.softmax(dim=1), overall.softmax(dim=1))
            + head.autoencoder.loss(features, codes, self.sparsity, self.alpha, self.beta)
        )


class Settings(MapSettings):
    trunk: str = ""
    """A frozen timm model, or a folder with one, whose features describe each patch. Without one, its pixels do."""
    interval: int = Field(5, ge=1, le=300)
    """Frames between crops."""
    grid: Literal[2, 4, 8, 16, 32]
    """Patches along a side of the crop."""
    code: int = Field(ge=1, le=1024)
    """The autoencoder's hidden units."""
    hidden: int = Field(ge=1, le=1024)
    """The graph LSTM's units in each direction."""
    routing_iterations: int = Field(3, ge=1, le=10)
    """Of the dynamic routing from the three capsules to real and fake."""
    sparsity: float = Field(0.1, gt=0, lt=1)
    """The mean activation that the autoencoder aims at."""
    alpha: float = Field(1e-5, ge=0)
    """The weight in the loss of the absolute sum of the autoencoder's weights."""
    beta: float = Field(0.01, ge=0)
    """The weight in the loss of the distance from `sparsity`."""
    consistency: float = Field(ge=0)
    """The weight in the loss of the disagreement between the local and the global graph."""


def streams(s: Settings) -> dict[str, Stream]:
    shared = s.model_dump(include=set(GraphNet.model_fields) - {"trunk"})
    if s.trunk:
        return {"faces": Stream(s.faces(s.interval), GraphNet(trunk=s.maps(), patch=1, **shared), s.training)}
    network = GraphNet(patch=s.size // s.grid, **shared)
    return {"faces": Stream(s.faces(s.interval, size=network.patch * s.grid), network, s.training)}


QUICK = {
    "trunk": CLIP_BASE,
    "size": 128,
    "margin": 0.85,
    "align": True,
    "interval": 10,
    "samples": 8,
    "grid": 8,
    "code": 64,
    "hidden": 16,
    "consistency": [1, 10],
    "training": {"epochs": 2, "draws": 24, "batch": 32, "rate": 3e-3, "pairs": True, "keep": "last"},
}
PAPER = {
    "size": 128,
    "margin": 1.0,
    "samples": 32,
    "grid": 16,
    "code": 128,
    "hidden": 64,
    "sparsity": [0.1, 0.05],
    "consistency": [1, 10],
    "training": {"epochs": 30, "draws": 16, "batch": 64, "rate": 1e-3},
}
DETECTOR = Detector("sae-glstm-capsule", Settings, streams, {"quick": QUICK, "paper": PAPER})
