"""A crop as an image generator would draw it: through Stable Diffusion's autoencoder and back."""

from functools import cache
from typing import Any

import numpy as np
import torch

from reelgate.components.common.compute import mixed_precision, one_thread
from reelgate.components.common.errors import ReelgateError, first_line

SOURCE = "stabilityai/sd-vae-ft-mse"
STRIDE = 8


@cache
def autoencoder() -> Any:
    from diffusers import AutoencoderKL  # takes seconds, and only training needs it

    try:
        network = AutoencoderKL.from_pretrained(SOURCE, low_cpu_mem_usage=False)
    except OSError as error:
        raise ReelgateError(
            f"The autoencoder '{SOURCE}' cannot be loaded ({first_line(error)}). "
            "Let this machine reach the model hub once, or train without it: --set training.reconstructions=0."
        ) from error
    return network.to(memory_format=torch.channels_last)


@one_thread()
@torch.inference_mode()
def reconstructed(crop: np.ndarray) -> np.ndarray:
    side = len(crop)
    padded = np.pad(crop, [(0, -side % STRIDE)] * 2 + [(0, 0)], "edge")
    with mixed_precision(torch.device("cpu")):
        drawn = autoencoder()(torch.tensor(padded)[None].permute(0, 3, 1, 2) / 127.5 - 1).sample
    pixels = (127.5 * (drawn[0].float() + 1)).round().clamp(0, 255).byte()
    return pixels.permute(1, 2, 0)[:side, :side].contiguous().numpy()
