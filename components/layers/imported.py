"""The parts of a network that was trained elsewhere: its input, an ONNX graph or a timm model, and its output."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
import torch
from pydantic import BeforeValidator, Field, PositiveFloat, model_validator
from torch import Tensor, nn
from torch.nn.functional import normalize

from reelgate.components.common.errors import ReelgateError, count, first_line, suggest
from reelgate.components.common.imports import import_timm
from reelgate.components.common.strict import Strict

SURE = 1e-7  # in float32, a probability closer than this to 1 is 1
INPUT_TYPES = {f"tensor({name})": name for name in ("float16", "double", "uint8")} | {"tensor(float)": "float32"}


def _three(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value] * 3


def _words(value: Any) -> Any:
    words = value if isinstance(value, list | tuple) else str(value).split(",")
    return [str(word).strip().lower() for word in words]


class Convention(Strict):
    """What the numbers that go into a network mean, and those that come out."""

    scale: PositiveFloat = 1
    """The value of white before `mean` and `std` are applied: 1 or 255."""
    mean: Annotated[tuple[float, float, float], BeforeValidator(_three)]
    """It is subtracted from each pixel. One number, or one for each channel."""
    std: Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], BeforeValidator(_three)]
    """The result is divided by this."""
    channels: Literal["rgb", "bgr"] = "rgb"
    """Their order, which is also that of `mean` and `std`."""
    layout: Literal["auto", "nchw", "nhwc"] = "auto"
    """Whether an ONNX graph takes the channels first or last. With `auto`, the shape of its input decides."""
    output: Literal["logits", "probabilities"]
    """What the network gives."""
    output_name: str = ""
    """Which output of an ONNX graph is the score, if it has several."""
    classes: Annotated[tuple[Literal["real", "fake"], ...], BeforeValidator(_words), Field(min_length=1)]
    """What each number of the output speaks for, in order."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if max(self.mean) > self.scale:
            raise ValueError(f"mean is above scale, which is {self.scale:g}. For pixels up to 255, add 'scale: 255'.")
        if len(self.classes) > 1 and len(set(self.classes)) == 1:
            raise ValueError(f"classes are all {self.classes[0]}. Name each output in order, as in [real, fake].")
        return self

    def evidence(self, outputs: Tensor) -> Tensor:
        """A network's output as ours: (batch, 2, components), the log evidence for real and for fake."""
        size = len(self.classes)
        if outputs[0].numel() != size and (outputs.dim() != 3 or outputs.shape[1] != size):
            raise ReelgateError(
                f"The network gives {count(outputs[0].numel(), 'number')} for a picture, and the spec's classes "
                f"name {size}. List real or fake for each of them."
            )
        outputs = outputs.float().reshape(outputs.shape[0], size, -1)
        if self.output == "probabilities":
            if ((outputs - 0.5).abs() > 0.501).any():
                raise ReelgateError("The network's output is not between 0 and 1. Set 'output: logits' in its spec.")
            outputs, rest = outputs.clamp(SURE, 1).log(), (1 - outputs[:, 0]).clamp(SURE, 1).log()
        else:
            rest = torch.zeros_like(outputs[:, 0])
        places = ([n for n, name in enumerate(self.classes) if name == label] for label in ("real", "fake"))
        return torch.stack([outputs[:, own].logsumexp(dim=1) if own else rest for own in places], dim=1)


class Normalise(nn.Module):
    """Pictures as bytes to the network's own values, with the channels still last."""

    def __init__(self, convention: Convention) -> None:
        super().__init__()
        self.convention = convention

    def forward(self, pixels: Tensor) -> Tensor:
        c = self.convention
        values = (pixels.flip(-1) if c.channels == "bgr" else pixels).float() * (c.scale / 255)
        return (values - values.new_tensor(c.mean)) / values.new_tensor(c.std)


class OnnxGraph(nn.Module):
    """Run by ONNX Runtime on one core. Its file is the module's state, so a bundle stores it among the weights."""

    def __init__(self, convention: Convention) -> None:
        super().__init__()
        self.convention, self.graph = convention, b""

    def get_extra_state(self) -> Tensor:
        return torch.from_numpy(np.frombuffer(self.graph, np.uint8).copy())

    def set_extra_state(self, state: Tensor) -> None:
        self.graph = state.numpy().tobytes()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "session"}

    @cached_property
    def session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # errors are raised as well as logged
        try:
            return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no common class
            cause = " ".join(str(error).split())[-300:]
            raise ReelgateError(
                f"ONNX Runtime cannot load the graph ({cause}). Export it with standard operators."
            ) from None

    def forward(self, pictures: Tensor) -> Tensor:
        given, convention = self.session.get_inputs()[0], self.convention
        if convention.layout == "nchw" or (convention.layout == "auto" and given.shape[-1:] != [3]):
            pictures = pictures.movedim(-1, -3)
        values = np.ascontiguousarray(pictures.detach().cpu().numpy(), INPUT_TYPES[given.type])
        # Many graphs are exported for one batch size, so the last batch is filled up with repeats.
        size = given.shape[0] if given.shape and isinstance(given.shape[0], int) else len(values)
        names = [convention.output_name or self.session.get_outputs()[0].name]
        batches = np.resize(values, (-(-len(values) // size), size, *values.shape[1:]))
        outputs = np.concatenate([np.atleast_1d(self.session.run(names, {given.name: b})[0]) for b in batches])
        return convention.evidence(torch.from_numpy(outputs[: len(values)]).to(pictures.device))


class TimmClassifier(nn.Module):
    """A timm model with its own classifier, or with a linear layer of someone else's on its features."""

    def __init__(
        self, convention: Convention, architecture: str, options: Mapping[str, Any], linear: bool, unit_length: bool
    ) -> None:
        super().__init__()
        self.convention, self.unit_length = convention, unit_length
        self.backbone = timm_model(architecture, **{**options, "num_classes": 0 if linear else len(convention.classes)})
        self.linear = nn.Linear(self.backbone.head_hidden_size, len(convention.classes)) if linear else nn.Identity()

    def forward(self, pictures: Tensor) -> Tensor:
        features = self.backbone(pictures.movedim(-1, -3))
        return self.convention.evidence(self.linear(normalize(features) if self.unit_length else features))


def timm_model(architecture: str, **options: Any) -> Any:
    """Not by `create_model`, whose names and options can make it download and load files."""
    timm = import_timm()
    if not timm.is_model(architecture):
        close = suggest(architecture, timm.list_models())
        advice = close if close.endswith("?") else "Name one of timm.list_models()."
        raise ReelgateError(f"timm has no architecture '{architecture}'. {advice}")
    try:
        return timm.models.model_entrypoint(architecture)(pretrained=False, **options)
    except (TypeError, ValueError, AssertionError) as error:
        raise ReelgateError(
            f"timm cannot build {architecture} ({first_line(error)}). Check the spec's options."
        ) from None
