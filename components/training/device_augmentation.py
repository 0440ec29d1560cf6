"""Shear, zoom, shift and mirroring of a whole batch on the GPU.

Only for a stream with no other augmentation. The others end in a codec, which runs on the CPU, and a warp after it
would blur the traces that the codec is there to leave.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from reelgate.components.detectors.base import Stream
from reelgate.components.training.batches import Step
from reelgate.components.video.augmentation import Augmentation

GEOMETRY = ("shear", "zoom", "shift", "mirror")


def left_to_loaders(stream: Stream, device: torch.device) -> Stream:
    """The stream without the augmentation that this device takes over."""
    augment = stream.recipe.augment
    if device.type != "cuda" or not augment.warps or any(augment.model_dump(exclude=set(GEOMETRY)).values()):
        return stream
    return replace(stream, recipe=stream.recipe.model_copy(update={"augment": Augmentation()}))


def warped(batch: Tensor, augment: Augmentation, step: Step, seed: int) -> Tensor:
    """Bytes of the shape (batch, steps, height, width, 3), with real and fake in turn."""
    maps = []
    for pair, random in step.seeded(seed, stage=1):
        real = _source_map(augment, random)
        maps += [real, real if pair.same_moment else _source_map(augment, random)]
    planes = batch.permute(0, 1, 4, 2, 3).flatten(1, 2).float()
    theta = torch.from_numpy(np.array(maps, np.float32)).to(batch.device, non_blocking=True)
    grid = affine_grid(theta, list(planes.shape), align_corners=False)
    planes = grid_sample(planes, grid, "bicubic", "border", align_corners=False)
    return planes.round().clamp(0, 255).byte().unflatten(1, (-1, 3)).permute(0, 1, 3, 4, 2).contiguous()


def _source_map(augment: Augmentation, random: np.random.Generator) -> np.ndarray:
    """Where each place in the result comes from, in coordinates from -1 to 1."""
    matrix, shift = augment.draw_warp(random)
    mirror = np.diag([-1 if random.random() < augment.mirror else 1, 1])
    return np.linalg.inv(matrix) @ np.column_stack([mirror, -2 * shift])
