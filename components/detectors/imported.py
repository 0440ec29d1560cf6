"""Networks that were trained elsewhere. They are streams like ours, but there is nothing to train."""

import os
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from torch import nn

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import read_cached
from reelgate.components.common.strict import Strict
from reelgate.components.common.workspace import CARD, OPEN, WorkspaceDir
from reelgate.components.detectors.base import Blueprint, Network, Recipe, Stream
from reelgate.components.layers.imported import Convention, Normalise, OnnxGraph, TimmClassifier

STREAM = "faces"  # an imported model's only one
NO_TRAINING = Recipe(epochs=1, draws=1, batch=2, rate=1)  # a stream has to have a recipe. This one is never run


class Origin(Strict):
    source: str  # a file's name, or one on the hub
    sha256: str  # its first half
    trained_on: tuple[str, ...] = ()  # as the user told it


class Imported(Blueprint):
    imported: ClassVar[bool] = True
    origin: Origin
    convention: Convention
    version: str = ""  # in an ensemble, the stored model that has its weights

    def build(self, pretrained: bool, seed: int = 0) -> Network:
        network = super().build(pretrained, seed)
        network.trunk = Normalise(self.convention)
        return network


class Onnx(Imported):
    kind = "onnx"

    def head(self, channels: int) -> nn.Module:
        return OnnxGraph(self.convention)


class Timm(Imported):
    kind = "timm"
    architecture: str
    options: dict[str, bool | int | float | str]
    linear: bool
    unit_length: bool

    def head(self, channels: int) -> nn.Module:
        return TimmClassifier(self.convention, self.architecture, self.options, self.linear, self.unit_length)


def as_member(version: str) -> Stream:
    """The stream of an imported model of the open workspace."""
    card = read_cached(WorkspaceDir(Path(os.environ.get(OPEN, ""))).model(version) / CARD)
    if not card or card["detector"] not in (Onnx.kind, Timm.kind):
        raise ReelgateError(
            f"settings.ensemble: {version} is not an imported network of this workspace, so it cannot be a member. "
            "'reelgate models' lists those as onnx or timm."
        )
    stream = Stream.read(card["streams"][STREAM])
    return replace(stream, blueprint=stream.blueprint.model_copy(update={"version": version}))
