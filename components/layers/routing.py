"""Routing between capsules. Votes have the shape (batch, outputs, inputs, numbers)."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

Routing = Literal["dra", "idra"]


def squash(vectors: Tensor) -> Tensor:
    """Shrink vectors to a length below one. PyTorch gives the norm a zero gradient at zero."""
    length = torch.linalg.vector_norm(vectors, dim=-1, keepdim=True)
    return vectors * length / (1 + length**2)


def _combine(weights: Tensor, votes: Tensor) -> Tensor:
    return squash((weights[..., None] * votes).sum(dim=2))


def _agreement(votes: Tensor, outputs: Tensor) -> Tensor:
    return (votes * outputs[:, :, None]).sum(dim=-1)


def dra_weights(votes: Tensor, iterations: int) -> Tensor:
    """Sabour et al. (2017): each input shares its vote out among the outputs that agree with it."""
    logits = votes.new_zeros(votes.shape[:3])
    for _ in range(iterations - 1):
        logits = logits + _agreement(votes, _combine(logits.softmax(dim=1), votes))
    return logits.softmax(dim=1)


@torch.no_grad()  # with gradient through these weights the network learns clearly worse
def idra_weights(votes: Tensor, iterations: int) -> Tensor:
    """Improved routing: start from the most typical vote, and drop the votes that oppose the result."""
    directions = normalize(votes, dim=-1)
    cosines = directions @ directions.transpose(-1, -2)
    benchmark = cosines.sum(dim=-1).argmax(dim=-1)
    rows = benchmark[..., None, None].expand(-1, -1, 1, votes.shape[2])  # take_along_dim would fix the batch in ONNX
    weights = cosines.gather(2, rows).squeeze(2).softmax(dim=-1)
    for _ in range(iterations - 1):
        support = _agreement(votes, _combine(weights, votes)).clamp(min=0)
        total = support.sum(dim=-1, keepdim=True)
        weights = torch.where(total > 0, support / total, weights)
    return weights


WEIGHTS: dict[Routing, Callable[[Tensor, int], Tensor]] = {"dra": dra_weights, "idra": idra_weights}


def route(votes: Tensor, routing: Routing, iterations: int) -> Tensor:
    """The output capsules: (batch, outputs, numbers)."""
    return _combine(WEIGHTS[routing](votes, iterations), votes)


class Router(nn.Module):
    """`route` as a layer, where an explanation can find the votes."""

    def __init__(self, routing: Routing, iterations: int) -> None:
        super().__init__()
        self.routing, self.iterations = routing, iterations

    def forward(self, votes: Tensor) -> Tensor:
        return route(votes, self.routing, self.iterations)

    def weights(self, votes: Tensor) -> Tensor:
        return WEIGHTS[self.routing](votes, self.iterations)
