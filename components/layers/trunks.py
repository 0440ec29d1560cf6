"""The first half of a network: a pretrained one from timm, or plain pixels."""

from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn

from reelgate.components.common.errors import ReelgateError, first_line
from reelgate.components.common.files import digest, file_hash, read_json
from reelgate.components.common.imports import import_timm
from reelgate.components.common.strict import Strict
from reelgate.components.layers.transformer import Blocks, Reading

ADVICE = (
    "Name a timm model with weights, as in --set trunk=resnet18.a1_in1k, "
    "or a folder with a timm model's config.json and weights."
)
CLIP_BASE, CLIP_LARGE = "vit_base_patch16_clip_224.openai", "vit_large_patch14_clip_224.openai"
NORMS = (nn.LayerNorm, nn.GroupNorm, nn.BatchNorm2d)

Tuned = Literal["nothing", "norms", "all"]


class TrunkSpec(Strict):
    source: str  # a timm name or a folder
    architecture: str  # enough to build it again from a bundle, where the folder is gone
    stride: int = 0  # it is cut where its maps are this much smaller than the picture; with 0, pooled to a vector
    contents: str = ""  # a folder's fingerprint, so that new weights count as a new trunk
    tuned: Tuned = "nothing"  # which of its weights learn
    size: int = 0  # of the pictures, which a transformer has to know
    reading: Reading | None = None  # of a transformer's blocks, in place of its output
    depths: tuple[float, float] = (1.0, 1.0)  # of the first and the last block that are read
    rank: int = 0  # of the adapters through which those blocks learn

    @classmethod
    @lru_cache  # a sweep asks for each of its hundreds of points
    def of(cls, source: str, stride: int = 0, tuned: Tuned = "nothing", size: int = 0) -> Self:
        spec = cls(source=source, architecture=_architecture(source), stride=stride, tuned=tuned, size=size)
        if not (config := Path(source) / "config.json").is_file():
            return spec
        found = {
            "source": str(config.parent.resolve()),
            "architecture": read_json(config).get("architecture", ""),
            "contents": digest([file_hash(file) for file in sorted(config.parent.iterdir()) if file.is_file()]),
        }
        return spec.model_copy(update=found)

    @classmethod
    def transformer(cls, source: str, size: int, reading: Reading, depths: tuple[float, float], rank: int = 0) -> Self:
        spec = cls.of(source, 0, "norms" if rank else "nothing", size)
        if not spec.is_transformer:
            raise ReelgateError(f"The trunk '{source}' is no vision transformer. Name one, such as {CLIP_BASE}.")
        return spec.model_copy(update={"reading": reading, "depths": tuple(map(float, depths)), "rank": rank})

    @property
    def is_transformer(self) -> bool:
        return self.architecture.startswith(("vit_", "test_vit"))


def _architecture(name: str) -> str:
    """OpenAI trained CLIP with QuickGELU, and timm's plain name would run those weights with GELU."""
    plain = name.startswith("vit_") and name.endswith(".openai") and "quickgelu" not in name
    return name.replace("_clip_", "_clip_quickgelu_") if plain else name


class Pixels(nn.Module):
    """Pictures as bytes, (batch, height, width, 3), to channels first between 0 and 1."""

    channels = 3

    def forward(self, pixels: Tensor) -> Tensor:
        return pixels.permute(0, 3, 1, 2) / 255


class Trunk(nn.Module):
    """Pictures as bytes, (batch, height, width, 3), to feature maps or vectors."""

    mean: Tensor
    spread: Tensor

    def __init__(self, spec: TrunkSpec, pretrained: bool) -> None:
        super().__init__()
        name = f"local-dir:{spec.source}" if spec.contents and pretrained else spec.architecture
        build = _blocks if spec.reading else _cut if spec.stride else _pooled
        try:
            self.layers, self.channels, config = build(spec, name, pretrained)
        except Exception as error:  # timm and the model hub raise many kinds
            raise ReelgateError(
                f"The trunk '{spec.source}' cannot be loaded ({first_line(error)}). {ADVICE}"
            ) from error
        self.register_buffer("mean", 255 * torch.tensor(config["mean"]).view(3, 1, 1))
        self.register_buffer("spread", 255 * torch.tensor(config["std"]).view(3, 1, 1))
        self.tuned = spec.tuned
        self.requires_grad_(spec.tuned == "all").eval().to(memory_format=torch.channels_last)
        if isinstance(self.layers, Blocks) and spec.rank:
            self.layers.adapt(spec.rank)
        for module in self.modules() if spec.tuned == "norms" and not spec.rank else ():
            if isinstance(module, NORMS):
                module.requires_grad_(True)

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and self.tuned == "all")  # frozen includes the batch statistics

    def forward(self, pixels: Tensor) -> Tensor:
        maps = self.layers((pixels.permute(0, 3, 1, 2) - self.mean) / self.spread)
        return maps[-1] if isinstance(maps, list) else maps


def _pooled(spec: TrunkSpec, name: str, pretrained: bool) -> tuple[nn.Module, int, dict[str, Any]]:
    timm = import_timm()  # takes seconds, which most commands need not spend
    with torch.device("meta"):  # only to read the layout
        outline: Any = timm.create_model(spec.architecture)
    options: dict[str, Any] = {"img_size": spec.size} if outline.pretrained_cfg.get("fixed_input_size") else {}
    if name.endswith(".openai"):  # every mirror of these models has open_clip's file, and not all have timm's
        options["pretrained_cfg_overlay"] = {"hf_hub_filename": "open_clip_pytorch_model.bin"}
    whole: Any = timm.create_model(name, pretrained=pretrained, num_classes=0, **options)
    return whole, whole.head_hidden_size, whole.pretrained_cfg


def _blocks(spec: TrunkSpec, name: str, pretrained: bool) -> tuple[nn.Module, int, dict[str, Any]]:
    assert spec.reading
    whole, _, config = _pooled(spec, name, pretrained)
    blocks = Blocks(whole, spec.reading, spec.depths)
    return blocks, blocks.channels, config


def _cut(spec: TrunkSpec, name: str, pretrained: bool) -> tuple[nn.Module, int, dict[str, Any]]:
    timm = import_timm()
    with torch.device("meta"):
        outline: Any = timm.create_model(spec.architecture, features_only=True)
    if spec.stride not in (strides := outline.feature_info.reduction()):
        raise ValueError(f"it has no maps at stride {spec.stride}")
    if spec.architecture.startswith("vgg"):  # timm's stages end before a pool, and the papers cut after one
        whole: Any = timm.create_model(name, pretrained=pretrained, mlp_ratio=1 if pretrained else 0.01)
        pools = [place for place, layer in enumerate(whole.features) if isinstance(layer, nn.MaxPool2d)]
        stage = strides.index(spec.stride) - 1
        return whole.features[: pools[stage] + 1], outline.feature_info.channels()[stage], whole.pretrained_cfg
    stage = strides.index(spec.stride)
    cut: Any = timm.create_model(name, pretrained=pretrained, features_only=True, out_indices=(stage,))
    if isinstance(cut, timm.models.EfficientNetFeatures):  # this kind would run its later stages too
        cut.blocks = cut.blocks[: cut.feature_info.info[stage]["stage"]]
    return cut, cut.feature_info.channels()[-1], cut.pretrained_cfg
