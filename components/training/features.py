"""The frozen trunk's output on disk, computed once for all the trainings that share it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from reelgate.components.common.compute import one_thread
from reelgate.components.common.files import atomic, remove
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import track
from reelgate.components.training.examples import Example, Examples

BATCH = 8


@torch.no_grad()
def encode(frozen: nn.Module, pixels: torch.Tensor) -> torch.Tensor:
    """Channels last and at half precision, whether they are then stored or used at once."""
    return (
        torch.cat([frozen(part) for part in pixels.split(len(pixels) if pixels.is_cuda else BATCH)])
        .movedim(1, -1)
        .half()
    )


def bytes_needed(frozen: nn.Module, examples: Examples) -> int:
    everything = [*examples.train, *examples.val]
    one = encode(frozen, torch.from_numpy(np.load(examples.pixels / f"{everything[0].id}.npy")[:1]))
    return one.nbytes * sum(len(example.faces) for example in everything)


def store(frozen: nn.Module, examples: Examples, folder: Path) -> None:
    @one_thread()
    def work(example: Example) -> None:
        features = encode(frozen, torch.from_numpy(np.load(examples.pixels / f"{example.id}.npy")))
        with atomic(folder / f"{example.id}.npy") as scratch:
            np.save(scratch, features.contiguous().numpy())

    missing = [e for e in [*examples.train, *examples.val] if not (folder / f"{e.id}.npy").exists()]
    for _ in track(in_threads(work, missing), "Running the trunk", len(missing)):
        pass


def make_room(root: Path, keep: Iterable[Path], spare: float) -> None:
    """Remove the oldest features of other sweeps until they take at most `spare` bytes."""
    others: Sequence[Path] = sorted(set(root.glob("*")) - set(keep), key=lambda folder: -folder.stat().st_mtime)
    for folder in others:
        spare -= sum(file.stat().st_size for file in folder.iterdir())
        if spare < 0:
            remove(folder)
