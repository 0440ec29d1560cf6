"""What a detector is: settings, and the streams that follow from them."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, ClassVar, Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from reelgate.components.common import plugins
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.strict import Strict
from reelgate.components.layers.trunks import Pixels, Trunk, TrunkSpec
from reelgate.components.video.augmentation import Augmentation
from reelgate.components.video.copies import REBUILT
from reelgate.components.video.inputs import Input

Preset = Literal["quick", "paper"]
BLUEPRINTS: dict[tuple[str, str], type["Blueprint"]] = {}  # by top-level module and kind, so plug-ins cannot clash


class Network(nn.Module):
    """Bytes of the shape (batch, steps, height, width, 3) to (batch, 2, components): evidence for real, then fake.

    The two halves are apart so that a sweep can run a frozen trunk once for many trainings.
    """

    def __init__(self, trunk: nn.Module, head: nn.Module, steps: int) -> None:
        super().__init__()
        self.trunk, self.head, self.steps = trunk, head, steps

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head(self.arrange(self.trunk(pixels.flatten(0, 1)), pixels.shape[0]))  # len() would fix it in ONNX

    def arrange(self, features: Tensor, batch: int) -> Tensor:
        """The trunk's output as the head takes it: with an axis for the steps, if it reads sequences."""
        return features if self.steps == 1 else features.unflatten(0, (batch, -1))

    def learned(self) -> dict[str, Tensor]:
        """The part of its state that training changes."""
        fixed = {name for name, weights in self.named_parameters() if not weights.requires_grad}
        if isinstance(self.trunk, Trunk) and self.trunk.tuned != "all":
            fixed |= {name for name, _ in self.trunk.named_buffers("trunk")}
        return {name: value.contiguous() for name, value in self.state_dict().items() if name not in fixed}


class Blueprint(Strict):
    """All that is needed to build a network. Bundles store its fields, so a field added later needs a default."""

    kind: ClassVar[str]  # its name in a bundle
    imported: ClassVar[bool] = False  # it was trained elsewhere
    trunk: TrunkSpec | None = None  # without one, the head gets the pixels
    steps: int = 1  # frames that it reads as one sequence

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        if hasattr(cls, "kind"):
            BLUEPRINTS[cls.__module__.partition(".")[0], cls.kind] = cls

    @abstractmethod
    def head(self, channels: int) -> nn.Module:
        """The second half, on a trunk with this many channels."""

    def loss(self, head: Any, features: Tensor, fake: Tensor, progress: Tensor) -> Tensor:
        """`progress` goes from 0 to 1 during training."""
        return label_loss(head(features), fake)

    @property
    def frozen(self) -> bool:
        return self.trunk is not None and self.trunk.tuned == "nothing"

    @property
    def adapted(self) -> bool:
        return self.trunk is not None and self.trunk.rank > 0

    def build(self, pretrained: bool, seed: int = 0) -> Network:
        with torch.random.fork_rng(devices=[]):  # the caller may be a user's notebook, with a seed of its own
            torch.default_generator.manual_seed(seed)  # for a trunk's adapters
            trunk = Trunk(self.trunk, pretrained) if self.trunk else Pixels()
            torch.default_generator.manual_seed(seed)
            return Network(trunk, self.head(trunk.channels), self.steps)


def label_loss(outputs: Tensor, fake: Tensor) -> Tensor:
    """Cross-entropy between real and fake, averaged over the components."""
    return cross_entropy(outputs.float(), fake[:, None].expand(-1, outputs.shape[-1]))


class Recipe(Strict):
    """How a stream is trained, with AdamW, warm-up and cosine decay."""

    epochs: int = Field(ge=1, le=1000)
    draws: int = Field(ge=1, le=512)  # pictures or sequences per training video in an epoch, on average
    max_steps: int = Field(0, ge=0)  # in all epochs, however much data there is; 0 for no limit
    batch: int = Field(ge=2, le=4096)
    rate: float = Field(gt=0, le=1)
    weight_decay: float = Field(0.01, ge=0)
    clip: float = Field(0, ge=0)  # the longest gradient; 0 for no limit
    keep: Literal["best", "last", "average"] = "best"  # one epoch's weights, or their mean over the second half
    folds: int = Field(0, ge=0, le=10)  # further fits, which give every training video a fair score
    pairs: bool = False  # put each fake beside the same moment of its original
    # The shares of the fakes that are twins of real pictures
    blobs: float = Field(0, ge=0, le=1)
    blend: float = Field(0, ge=0, le=1)
    reconstructions: float = Field(0, ge=0, le=1)
    augment: Augmentation = Augmentation()

    @model_validator(mode="after")
    def _two_folds_or_none(self) -> Self:
        if self.folds == 1:
            raise ValueError("folds must be 0, or at least 2.")
        return self

    @property
    def twins(self) -> dict[str, float]:
        """The share of each kind that is asked for. Together they are at most all the fakes."""
        asked = {"blob": self.blobs, "blend": self.blend, REBUILT: self.reconstructions}
        return {kind: share / max(1, sum(asked.values())) for kind, share in asked.items() if share}

    def steps(self, videos: int) -> int:
        """In an epoch."""
        steps = round(videos * self.draws / self.batch)
        return max(1, min(steps, self.max_steps // self.epochs) if self.max_steps else steps)

    def for_flow(self) -> Self:
        """A picture of motion means something else once it is mirrored, recoloured or blended."""
        return self.model_copy(update={"blobs": 0.0, "blend": 0.0, "reconstructions": 0.0, "augment": Augmentation()})


@dataclass(frozen=True)
class Stream:
    input: Input
    blueprint: Blueprint
    recipe: Recipe
    weight: float | None = 1.0  # in the mix of outputs, with no effect on training; None to fit it on validation data

    @property
    def imported(self) -> bool:
        return self.blueprint.imported

    @property
    def needs_motion(self) -> bool:
        return self.input.kind == "flow" or self.blueprint.steps > 1

    @property
    def takes_twins(self) -> bool:
        return not self.needs_motion or bool(self.recipe.twins)

    @property
    def cacheable(self) -> bool:
        """Its trunk's output can be stored: every step sees the same pictures, twins included."""
        varies = self.recipe.augment.active or (self.needs_motion and self.recipe.twins)
        return self.blueprint.frozen and not varies

    @property
    def learns_wear(self) -> bool:
        """Stored twins are always worn."""
        return bool(self.recipe.augment.wear or (self.cacheable and self.recipe.twins))

    def record(self) -> dict[str, Any]:
        """All that its training depends on, as JSON."""
        parts = {name: getattr(self, name).model_dump(mode="json") for name in ("input", "blueprint", "recipe")}
        source = plugins.source_of(type(self.blueprint))
        return {"kind": self.blueprint.kind, **parts, **({"plugin": source.record()} if source else {})}

    @classmethod
    def read(cls, record: Mapping[str, Any]) -> Self:
        return cls(Input(**record["input"]), _blueprint_of(record)(**record["blueprint"]), Recipe(**record["recipe"]))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle would import a plug-in's class by name, which fails for a file, and checks no version."""
        if source := plugins.source_of(type(self.blueprint)):
            return _received, (source, self.record(), self.weight)
        return Stream, (self.input, self.blueprint, self.recipe, self.weight)


def _received(source: plugins.Source, record: Mapping[str, Any], weight: float | None) -> Stream:
    plugins.receive(source)
    return replace(Stream.read(record), weight=weight)


def _blueprint_of(record: Mapping[str, Any]) -> type[Blueprint]:
    name = module = plugins.OURS
    if "plugin" in record:
        plugins.load(source := plugins.find(record["plugin"]))
        name, module = source.name, source.module
    elif (module, record["kind"]) not in BLUEPRINTS:
        import_module("reelgate.components.detectors.imported")
        for detector in plugins.own(plugins.DETECTORS):
            detector.load()
    if (module, record["kind"]) not in BLUEPRINTS:
        raise ReelgateError(f"This {name} has no network of the kind '{record['kind']}'. Install a version that has.")
    return BLUEPRINTS[module, record["kind"]]


class FaceSettings(Strict):
    """The settings that every detector on face crops has."""

    size: int = Field(ge=32, le=1024)
    margin: float = Field(ge=0.5, le=3)
    align: bool = False
    samples: int = Field(ge=1, le=512)
    training: Recipe

    def faces(self, interval: int = 1, **more: Any) -> Input:
        crops = self.model_dump(include={"size", "margin", "align", "samples"})
        return Input(kind="rgb", interval=interval, **crops | more)


@dataclass(frozen=True)
class Detector:
    name: str
    settings: type[Strict]
    streams: Callable[[Any], dict[str, Stream]]  # from an instance of `settings`
    presets: Mapping[Preset, Mapping[str, Any]]  # a list in place of a value is swept; its first is the usual one
    members: Callable[[Mapping[str, Any]], list[str]] = lambda _: []  # the detectors in it, given a user's settings
    version: str = "1"  # in the keys of its cached trainings. Change it when the same settings train another network

    def usual(self, preset: Preset) -> dict[str, Any]:
        """The preset without its sweep."""
        return _firsts(self.presets[preset])


def _firsts(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _firsts(inner) for name, inner in value.items()}
    return value[0] if isinstance(value, list) else value
