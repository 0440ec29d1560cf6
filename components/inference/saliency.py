"""Which parts of a picture a network's score rests on."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from reelgate.components.detectors.base import Network
from reelgate.components.layers.capsules import CHANNELS, PrimaryCapsules
from reelgate.components.layers.routing import Router
from reelgate.components.layers.trunks import Pixels

Calls = list[tuple[nn.Module, tuple, Tensor]]


@dataclass(frozen=True)
class Saliency:
    """Each map is (steps, height, width)."""

    grad_cam: np.ndarray | None  # None for a network without feature maps
    capsule_cams: list[np.ndarray]
    capsule_guided: list[np.ndarray]  # guided gradient × image
    routing: np.ndarray | None  # (real and fake, capsules)


def saliency(network: Network, unit: Tensor) -> Saliency:
    """For one picture or sequence, as bytes of the shape (steps, height, width, 3)."""
    pixels = unit[None].float().requires_grad_()
    # cuDNN's recurrent layers give no gradient outside training.
    with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False), _recorded(network) as calls:
        outputs = network(pixels)
        odds = (outputs[0, 1] - outputs[0, 0]).mean()
        cam = _last_cam(odds, calls, len(unit))
        routers = [module.weights(*given)[0] for module, given, _ in calls if isinstance(module, Router)]
        routing = routers[0].detach().cpu().numpy() if routers else None
        if not (primary := [(module, out) for module, _, out in calls if isinstance(module, PrimaryCapsules)]):
            return Saliency(cam, [], [], routing)
        ((capsules, vectors),) = primary
        maps = next(out for module, _, out in calls if module is capsules.maps)
        pairs = zip(maps.split(CHANNELS, dim=1), _gradient(odds, maps).split(CHANNELS, dim=1), strict=True)
        cams = [grad_cam(*pair) for pair in pairs]
        for module, _, output in calls:
            if isinstance(module, nn.ReLU):  # guided: only what raises a capsule passes back
                output.register_hook(lambda gradient: gradient.clamp(min=0))
        lengths = vectors.norm(dim=-1).sum(dim=0)
        guided = [
            (_gradient(length, pixels) * pixels)[0].abs().sum(dim=-1).detach().cpu().numpy() for length in lengths
        ]
    return Saliency(cam, cams, guided, routing)


def grad_cam(maps: Tensor, gradient: Tensor) -> np.ndarray:
    """Selvaraju et al. (2017): the maps, weighted by their mean gradient, where that speaks for the target."""
    return (maps * gradient.mean(dim=(2, 3), keepdim=True)).sum(dim=1).relu().detach().cpu().numpy()


def _last_cam(odds: Tensor, calls: Calls, pictures: int) -> np.ndarray | None:
    """On the last maps that the score depends on."""
    for module, _, output in reversed(calls):
        if output.requires_grad and len(output) == pictures and (grid := _as_grid(module, output)):
            gradient = grid(_gradient(odds, output))
            if gradient.any():
                return grad_cam(grid(output), gradient)
    return None


def _as_grid(module: nn.Module, output: Tensor) -> Callable[[Tensor], Tensor] | None:
    if output.dim() == 4 and output.shape[2] == output.shape[3] > 1 and not isinstance(module, Pixels):
        return lambda maps: maps
    if output.dim() == 3 and isinstance(module, nn.LayerNorm):  # a transformer's tokens, with the patches last
        side = math.isqrt(output.shape[1])
        return lambda tokens: tokens[:, -(side**2) :].transpose(1, 2).unflatten(2, (side, side))
    return None


def _gradient(of: Tensor, at: Tensor) -> Tensor:
    return torch.autograd.grad(of, at, retain_graph=True, materialize_grads=True)[0]


@contextmanager
def _recorded(network: nn.Module) -> Iterator[Calls]:
    """Every module's input and output, in the order in which they finish."""
    calls: Calls = []

    def record(module: nn.Module, given: tuple, output: object) -> None:
        if isinstance(output, Tensor):
            calls.append((module, given, output))

    with ExitStack() as hooks:
        for module in network.modules():
            hooks.enter_context(module.register_forward_hook(record))
        yield calls
