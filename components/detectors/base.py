"""What a detector is: settings, and the streams that follow from them."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from reelgate.components.common.strict import Strict
from reelgate.components.layers.trunks import Trunk, TrunkSpec
from reelgate.components.video.inputs import Input

Preset = Literal["quick", "paper"]


class Network(nn.Module):
    """`head(frozen(pictures))` is (batch, 2, components): the evidence for real, then for fake.

    The two halves are apart so that a sweep can run the frozen one once for many trainings.
    """

    def __init__(self, frozen: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.frozen, self.head = frozen, head

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head(self.frozen(pixels))


class Blueprint(Strict):
    """All that is needed to build a network."""

    trunk: TrunkSpec  # the frozen half

    @abstractmethod
    def head(self, channels: int) -> nn.Module:
        """The half that learns, on a trunk with this many channels."""

    def build(self, pretrained: bool, seed: int = 0) -> Network:
        trunk = Trunk(self.trunk, pretrained)
        torch.manual_seed(seed)
        return Network(trunk, self.head(trunk.channels))


class Recipe(Strict):
    """How a stream is trained, with AdamW, warm-up and cosine decay."""

    epochs: int = Field(ge=1, le=1000)
    draws: int = Field(ge=1, le=512)  # pictures per training video in an epoch, on average
    batch: int = Field(ge=2, le=4096)
    rate: float = Field(gt=0, le=1)
    weight_decay: float = Field(0.01, ge=0)
    pairs: bool = False  # put each fake beside the same moment of its original


@dataclass(frozen=True)
class Stream:
    input: Input
    blueprint: Blueprint
    recipe: Recipe
    weight: float = 1.0  # in the mix of outputs; it has no effect on training

    def record(self) -> dict[str, Any]:
        """All that its training depends on, as JSON. `Detector.stream` reads it back."""
        return {name: getattr(self, name).model_dump(mode="json") for name in ("input", "blueprint", "recipe")}


@dataclass(frozen=True)
class Detector:
    name: str
    settings: type[Strict]
    blueprint: type[Blueprint]
    streams: Callable[[Any], dict[str, Stream]]  # from an instance of `settings`
    presets: Mapping[Preset, Mapping[str, Any]]  # a list in place of a value is swept

    def stream(self, record: Mapping[str, Any], weight: float = 1.0) -> Stream:
        blueprint = self.blueprint(**record["blueprint"])
        return Stream(Input(**record["input"]), blueprint, Recipe(**record["recipe"]), weight)
