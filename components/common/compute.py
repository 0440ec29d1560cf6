"""Where PyTorch and OpenCV do their arithmetic."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import torch

from reelgate.components.common.errors import ReelgateError, first_line

cv2.setNumThreads(1)  # its pictures here are small, and files run side by side
CPU = torch.device("cpu")


def best_device(number: int = 0) -> torch.device:
    """Workers that are numbered take the GPUs in turn."""
    return torch.device("cuda", number % torch.cuda.device_count()) if torch.cuda.is_available() else CPU


def required_gpu() -> torch.device:
    """For work that was given a GPU, and would take many times as long without."""
    try:
        torch.ones(8, 8, device="cuda").matmul(torch.ones(8, 8, device="cuda")).sum().item()
    except (RuntimeError, AssertionError) as error:
        raise ReelgateError(
            f"{os.uname().nodename} has a GPU that PyTorch {torch.__version__} cannot use ({first_line(error)}). "
            "Install a driver and a CUDA build of PyTorch that fit each other, and check LD_LIBRARY_PATH and "
            "CUDA_VISIBLE_DEVICES; or set sweep.gpus_per_trial and sweep.gpus_per_scorer to 0."
        ) from None
    return best_device()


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
    # A CUDA graph cannot be recorded with the cache of converted weights.
    return torch.autocast(device.type, torch.bfloat16, enabled=native, cache_enabled=device.type != "cuda")
