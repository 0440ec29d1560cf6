"""A pretrained vision transformer, read between its blocks and tuned through low-rank adapters."""

import math
from contextlib import nullcontext
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from reelgate.components.common.compute import mixed_precision

Reading = Literal["summary", "grid", "tokens"]
UNADAPTED = 1 / 6  # of the blocks. The first ones gain little, and the backward pass can then end above them


class LowRank(nn.Module):
    """LoRA (Hu et al., 2021): a frozen linear layer plus the product of two thin matrices, which starts at zero."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Linear(frozen.in_features, rank, bias=False)
        self.up = nn.Linear(rank, frozen.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.frozen(tokens) + self.up(self.down(tokens))


class Blocks(nn.Module):
    """Layer-normed tokens of the blocks between two depths, which are shares of the whole.

    summary: each block's class token and mean patch, joined as (batch, numbers).
    grid: the last block's patches, as (batch, channels, rows, columns).
    tokens: the last block's class token, then the first block's patches, as (batch, tokens, channels).
    """

    def __init__(self, vit: Any, reading: Reading, depths: tuple[float, float]) -> None:
        super().__init__()
        if not vit.num_prefix_tokens:
            raise ValueError("it has no class token")
        first, last = (max(1, round(depth * len(vit.blocks))) for depth in depths)
        vit.blocks = vit.blocks[:last]
        self.vit, self.reading = vit, reading
        self.read = list(range(first - 1, last)) if reading == "summary" else sorted({first - 1, last - 1})
        self.channels = vit.embed_dim * (2 * len(self.read) if reading == "summary" else 1)

    def adapt(self, rank: int) -> None:
        """Let attention learn through adapters, and the LayerNorms directly."""
        for block in self.vit.blocks[round(UNADAPTED * len(self.vit.blocks)) :]:
            block.attn.qkv, block.attn.proj = LowRank(block.attn.qkv, rank), LowRank(block.attn.proj, rank)
            block.norm1.requires_grad_(True)
            block.norm2.requires_grad_(True)

    def forward(self, pictures: Tensor) -> Tensor:
        # In scoring too, where it is three times as fast. ONNX Runtime has no bfloat16 on the CPU.
        with nullcontext() if torch.compiler.is_exporting() else mixed_precision(pictures.device):
            found = self.vit.forward_intermediates(
                pictures, indices=self.read, return_prefix_tokens=True, output_fmt="NLC", intermediates_only=True
            )
        blocks = [(_normed(prefix[:, :1]), _normed(patches)) for patches, prefix in found]
        if self.reading == "summary":
            return torch.cat([part.mean(dim=1) for block in blocks for part in block], dim=1)
        if self.reading == "tokens":
            return torch.cat([blocks[-1][0], blocks[0][1]], dim=1)
        patches = blocks[-1][1]
        return patches.transpose(1, 2).unflatten(2, (math.isqrt(patches.shape[1]), -1))


def _normed(tokens: Tensor) -> Tensor:
    return layer_norm(tokens.float(), tokens.shape[-1:])
