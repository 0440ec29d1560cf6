"""A vision transformer that is tuned by LoRA on pairs and twins, after TwinD."""

from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import pad, softplus

from reelgate.components.common.strict import merged
from reelgate.components.detectors.base import Blueprint, Detector, FaceSettings, Preset, Stream, label_loss
from reelgate.components.layers.heads import Evidence
from reelgate.components.layers.trunks import CLIP_BASE, CLIP_LARGE, TrunkSpec

PATCH_DEPTH = 0.75  # of the trunk, where patches still tell of their own place
SUSPECT_SHARE = 1 / 8  # of the patches
PAIR_WEIGHT = 0.5
GAIN = 2.5  # the linear layers start from nothing, so they have to learn faster than the adapters


class TokenHead(nn.Module):
    """The class token gives the score. The patches' scores serve in training alone."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.whole, self.patch = Evidence(channels, 1), Evidence(channels, 1)
        nn.init.zeros_(self.whole.weight)
        nn.init.zeros_(self.patch.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.whole(GAIN * tokens[:, 0])

    def by_patches(self, tokens: Tensor) -> Tensor:
        """The mean of the most suspect ones, since a forgery may cover only the mouth."""
        odds = self.patch(GAIN * tokens[:, 1:])[:, :, 1, 0]
        suspects = odds.topk(max(1, round(SUSPECT_SHARE * odds.shape[1])), dim=1).values
        return pad(suspects.mean(dim=1, keepdim=True), (1, 0))[..., None]


class VitLora(Blueprint):
    kind = "vit-lora"

    def head(self, channels: int) -> TokenHead:
        return TokenHead(channels)

    def loss(self, head: TokenHead, features: Tensor, fake: Tensor, progress: Tensor) -> Tensor:
        outputs = head(features)
        real, forged = outputs[:, 1, 0].unflatten(0, (-1, 2)).unbind(dim=1)
        # Within a pair the person and the camera cancel, and the forgery is all that is left.
        ranking = softplus(real - forged).mean()
        return label_loss(outputs, fake) + label_loss(head.by_patches(features), fake) + PAIR_WEIGHT * ranking


class LoraSettings(FaceSettings):
    trunk: str
    rank: int = Field(ge=1, le=256)
    align: bool = True

    def tuned_transformer(self) -> VitLora:
        return VitLora(trunk=TrunkSpec.transformer(self.trunk, self.size, "tokens", (PATCH_DEPTH, 1), self.rank))


class Settings(LoraSettings):
    interval: int = Field(10, ge=1, le=300)


def streams(s: Settings) -> dict[str, Stream]:
    return {"faces": Stream(s.faces(s.interval), s.tuned_transformer(), s.training)}


TRAINING = {
    **{"weight_decay": 0, "clip": 1, "keep": "average", "pairs": True},
    **{"blobs": 0.25, "blend": 0.17, "reconstructions": 0.1, "augment": {"mirror": 0.5, "wear": 0.5}},
}
QUICK = {
    "trunk": CLIP_BASE,
    "rank": 16,
    "size": 160,
    "margin": 0.85,
    "samples": 8,
    "training": TRAINING | {"epochs": 2, "draws": 32, "max_steps": 440, "batch": 12, "rate": 8e-4},
}
PAPER = {
    "trunk": CLIP_LARGE,
    "rank": 32,
    "size": 224,
    "margin": 1.3,
    "samples": 32,
    "training": TRAINING | {"epochs": 10, "draws": 16, "max_steps": 20_000, "batch": 48, "rate": 3e-4},
}
PRESETS: dict[Preset, dict] = {
    "quick": merged(QUICK, {"training": {"rate": [8e-4, 4e-4]}}),
    "paper": merged(PAPER, {"training": {"rate": [3e-4, 1e-4]}}),
}
DETECTOR = Detector("vit-lora", Settings, streams, PRESETS)
