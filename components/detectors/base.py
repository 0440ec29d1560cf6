"""What a detector is: settings, and the streams that follow from them."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field
from torch import Tensor, nn

from reelgate.components.common.strict import Strict
from reelgate.components.layers.trunks import TrunkSpec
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
    def build(self, pretrained: bool) -> Network: ...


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

    @property
    def training(self) -> list[Any]:
        """What a training depends on. Streams that agree in this are trained once."""
        return [type(self.blueprint).__name__, *(p.model_dump() for p in (self.input, self.blueprint, self.recipe))]


@dataclass(frozen=True)
class Detector:
    name: str
    settings: type[Strict]
    blueprint: type[Blueprint]
    streams: Callable[[Any], dict[str, Stream]]  # from an instance of `settings`
    presets: Mapping[Preset, Mapping[str, Any]]  # a list in place of a value is swept
