"""MTCNN's three networks, with the weights that facenet-pytorch ships and exactly the outputs of its modules.

Importing that package takes over a second, and PyTorch's pooling and PReLU are slow on as few channels as these have.
They always run on the CPU. A GPU is hardly faster at such small pictures, and its rounding moves the crops.
"""

from functools import cache
from importlib.metadata import distribution

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv2d, linear, max_pool2d, prelu

# Each network's file, the window of the pooling after each convolution, and its last layers.
STAGES = (
    ("pnet", (2, 0, 0), ("conv4_2", "conv4_1")),
    ("rnet", (3, 3, 0), ("dense5_2", "dense5_1")),
    ("onet", (3, 3, 2, 0), ("dense6_2", "dense6_3", "dense6_1")),
)


@torch.inference_mode()
def run(stage: int, pictures: np.ndarray) -> list[np.ndarray]:
    """One network's box corrections, then its landmarks if it has any, and then face probabilities."""
    (_, pools, heads), weights = STAGES[stage], load_weights()[stage]

    def layer(key: str, given: Tensor) -> Tensor:
        return (conv2d if given.dim() == 4 else linear)(given, weights[f"{key}.weight"], weights[f"{key}.bias"])

    x = torch.from_numpy(pictures.astype(np.float32)).sub_(127.5).div_(128).permute(0, 3, 1, 2)
    for number, window in enumerate(pools, 1):
        x = _prelu(layer(f"conv{number}", x), weights[f"prelu{number}.weight"])
        x = _pooled(x, window) if window else x
    if stage:
        x = prelu(layer(f"dense{number + 1}", x.permute(0, 3, 2, 1).flatten(1)), weights[f"prelu{number + 1}.weight"])
    *places, logits = (layer(head, x) for head in heads)
    return [output.numpy() for output in (*places, logits.softmax(1)[:, 1])]


@cache
def load_weights() -> list[dict[str, Tensor]]:
    folder = distribution("facenet-pytorch").locate_file("facenet_pytorch/data")
    return [
        {
            key: value.to(memory_format=torch.channels_last) if value.dim() == 4 else value.contiguous()
            for key, value in torch.load(f"{folder}/{name}.pt").items()
        }
        for name, _, _ in STAGES
    ]


def _prelu(maps: Tensor, slopes: Tensor) -> Tensor:
    """Under 16 channels do not fill a vector register, so a whole row of pixels then counts as the channels."""
    if len(slopes) >= 16:
        return prelu(maps, slopes)
    pixels = maps.permute(0, 2, 3, 1)
    return prelu(pixels.flatten(2).flatten(0, 1), slopes.repeat(maps.shape[3])).view(pixels.shape).permute(0, 3, 1, 2)


def _pooled(maps: Tensor, window: int) -> Tensor:
    """Max pooling at stride 2, where the last window may be cut off."""
    if maps.numel() < 100_000:  # below that, the calls cost more than they save
        return max_pool2d(maps, window, 2, ceil_mode=True)
    for _ in range(2):  # down, and then across
        most = maps[:, :, : 2 * ((maps.shape[2] - window + 1) // 2 + 1) : 2].clone()
        for offset in range(1, window):
            other = maps[:, :, offset::2][:, :, : most.shape[2]]
            most[:, :, : other.shape[2]].clamp_min_(other)
        maps = most.transpose(2, 3)
    return maps
