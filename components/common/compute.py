"""Where PyTorch and OpenCV do their arithmetic."""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import torch

cv2.setNumThreads(1)  # its pictures here are small, and files run side by side


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def one_thread() -> Iterator[None]:
    """For work that runs beside its like. Its rounding then does not depend on the number of cores either."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def batch_size(device: torch.device, steps: int = 1) -> int:
    """For scoring sequences of this many pictures. On the CPU, larger batches fall out of the cache and run slower."""
    return max(1, (8 if device.type == "cpu" else 256) // steps)


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
