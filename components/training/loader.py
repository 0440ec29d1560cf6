"""PyTorch's DataLoader, set up for a training."""

import multiprocessing
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from reelgate.components.training.batches import Batches, Request

LEAST_CORES = 4  # for loader processes without a GPU. On fewer, the network takes nearly all the time
PATIENCE = 600  # seconds for a batch


class Loader:
    """One set of processes serves every epoch and its validation, since starting them takes seconds."""

    def __init__(self, batches: Batches, device: torch.device, cores: int) -> None:
        on_gpu = device.type == "cuda"
        processes = cores if on_gpu or cores >= LEAST_CORES else 0
        # A plain fork is unsafe in a process that has CUDA's and OpenMP's threads.
        (context := multiprocessing.get_context("forkserver")).set_forkserver_preload([__name__])
        self._requests = _Requests()
        self._loader = DataLoader(
            batches,
            batch_size=None,
            sampler=self._requests,
            num_workers=processes,
            persistent_workers=bool(processes),
            multiprocessing_context=context if processes else None,
            timeout=PATIENCE if processes else 0,
            pin_memory=on_gpu,
            generator=torch.Generator(),  # or it would draw from the training's random numbers
        )

    def __call__(self, requests: Iterable[Request]) -> Iterator[Tensor]:
        self._requests.current = requests
        return iter(self._loader)


class _Requests:
    """A sampler that can be changed, which a DataLoader with persistent workers does not offer."""

    current: Iterable[Request] = ()

    def __iter__(self) -> Iterator[Request]:
        yield from self.current
