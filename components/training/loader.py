"""Batches from a job's files, made ahead of the network in loader processes."""

import multiprocessing
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from reelgate.components.detectors.base import Stream
from reelgate.components.training.batches import load_batch, stored
from reelgate.components.training.sampler import Couple, Draw

LEAST_CORES = 4  # for loader processes without a GPU. On fewer, the network takes nearly all the time
PATIENCE = 600  # seconds for a batch


class Step(NamedTuple):
    """A training batch. Its number seeds its augmentation, so it is the same whichever process makes it."""

    number: int
    couples: list[Couple]


Request = Step | list[Draw]  # the latter are read as they are


@dataclass(frozen=True)
class Batches(Dataset):
    folder: Path
    stream: Stream
    seed: int

    def __getitem__(self, request: Request) -> np.ndarray:
        if isinstance(request, Step):
            random = np.random.default_rng([self.seed, 0, request.number])
            return load_batch(request.couples, self.folder, self.stream, random)
        file = cache(partial(stored, self.folder))
        return np.stack([file(draw.example.id)[draw.rows] for draw in request])


class Loader:
    """One set of processes serves every epoch and its validation, since starting them takes seconds."""

    def __init__(self, batches: Batches, device: torch.device, cores: int) -> None:
        on_gpu = device.type == "cuda"
        processes = cores if on_gpu or cores >= LEAST_CORES else 0
        # A plain fork is unsafe in a process that has CUDA's and OpenMP's threads.
        (context := multiprocessing.get_context("forkserver")).set_forkserver_preload([__name__, "facenet_pytorch"])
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
    current: Iterable[Request] = ()

    def __iter__(self) -> Iterator[Request]:
        yield from self.current
