"""Pretrained image networks from timm, cut short and frozen."""

from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest, file_hash, read_json
from reelgate.components.common.strict import Strict

ADVICE = (
    "Name a convolutional timm model with weights, as in --set trunk=resnet18.a1_in1k, "
    "or a folder with a timm model's config.json and weights."
)


class TrunkSpec(Strict):
    source: str  # a timm name or a folder
    architecture: str  # enough to build it again from a bundle, where the folder is gone
    stride: int  # it is cut where its maps are this much smaller than the picture
    contents: str = ""  # a folder's fingerprint, so that new weights count as a new trunk

    @classmethod
    @lru_cache  # a sweep asks for each of its hundreds of points
    def of(cls, source: str, stride: int) -> Self:
        config = Path(source) / "config.json"
        if not config.is_file():
            return cls(source=source, architecture=source, stride=stride)
        contents = digest([file_hash(file) for file in sorted(config.parent.iterdir()) if file.is_file()])
        architecture = read_json(config).get("architecture", "")
        return cls(source=str(config.parent.resolve()), architecture=architecture, stride=stride, contents=contents)


class Trunk(nn.Module):
    """Pictures as bytes, (batch, height, width, 3), to feature maps."""

    mean: Tensor
    spread: Tensor

    def __init__(self, spec: TrunkSpec, pretrained: bool) -> None:
        super().__init__()
        try:
            self.layers, self.channels, config = _cut(spec, pretrained)
        except Exception as error:  # timm and the model hub raise many kinds
            cause = str(error).strip().splitlines()[0][:160].rstrip(".:")
            raise ReelgateError(f"The trunk '{spec.source}' cannot be loaded ({cause}). {ADVICE}") from error
        self.register_buffer("mean", 255 * torch.tensor(config["mean"]).view(3, 1, 1))
        self.register_buffer("spread", 255 * torch.tensor(config["std"]).view(3, 1, 1))
        self.requires_grad_(False).eval().to(memory_format=torch.channels_last)

    def train(self, mode: bool = True) -> Self:
        return super().train(False)  # frozen includes the batch statistics

    def forward(self, pixels: Tensor) -> Tensor:
        maps = self.layers((pixels.permute(0, 3, 1, 2) - self.mean) / self.spread)
        return maps[-1] if isinstance(maps, list) else maps


def _cut(spec: TrunkSpec, pretrained: bool) -> tuple[nn.Module, int, dict[str, Any]]:
    import timm  # takes seconds, which most commands need not spend

    name = f"local-dir:{spec.source}" if spec.contents and pretrained else spec.architecture
    with torch.device("meta"):  # only to read the layout
        outline: Any = timm.create_model(spec.architecture, features_only=True)
    if spec.stride not in (strides := outline.feature_info.reduction()):
        raise ValueError(f"it has no maps at stride {spec.stride}")
    if spec.architecture.startswith("vgg"):  # timm's stages end before a pool, and the papers cut after one
        whole: Any = timm.create_model(name, pretrained=pretrained, mlp_ratio=1 if pretrained else 0.01)
        pools = [place for place, layer in enumerate(whole.features) if isinstance(layer, nn.MaxPool2d)]
        stage = strides.index(spec.stride) - 1
        return (
            whole.features[: pools[stage] + 1],
            outline.feature_info.channels()[stage],
            whole.pretrained_cfg,
        )
    cut: Any = timm.create_model(
        name, pretrained=pretrained, features_only=True, out_indices=(strides.index(spec.stride),)
    )
    return cut, cut.feature_info.channels()[-1], cut.pretrained_cfg
