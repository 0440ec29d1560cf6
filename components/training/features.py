"""The frozen trunk's output on disk, computed once for all the trainings that share it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from reelgate.components.common.code import code_digest
from reelgate.components.common.compute import best_device, one_thread
from reelgate.components.common.files import atomic, digest, remove
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import track
from reelgate.components.layers.trunks import Trunk
from reelgate.components.training.examples import Example, Examples
from reelgate.components.training.loop import CODE, Job, encode


def with_features(jobs: Mapping[str, Job], cache: Path, budget: float) -> dict[str, Job]:
    """The jobs, reading stored features for as many of their inputs as fit in `budget` bytes."""
    root, result = cache / "features", dict(jobs)
    if best_device().type != "cpu":  # a GPU runs the trunk faster than a disk could deliver its output
        return result
    sharing = defaultdict(list)
    for key, job in jobs.items():
        name = digest(job.examples.pixels.name, job.stream.blueprint.trunk.model_dump(), code_digest(*CODE))
        sharing[root / name].append(key)
    chosen = {}
    for folder, (first, *_) in sharing.items():
        trunk = Trunk(jobs[first].stream.blueprint.trunk, pretrained=True)
        if (size := _bytes_needed(trunk, jobs[first].examples)) <= budget:
            chosen[folder], budget = trunk, budget - size
    make_room(root, chosen, budget)
    for folder, trunk in chosen.items():
        _store(trunk, jobs[sharing[folder][0]].examples, folder)
        result |= {key: replace(jobs[key], features=folder) for key in sharing[folder]}
    return result


def make_room(root: Path, keep: Iterable[Path], spare: float) -> None:
    """Remove the oldest features of other sweeps until they take at most `spare` bytes."""
    for folder in sorted(set(root.glob("*")) - set(keep), key=lambda folder: -folder.stat().st_mtime):
        spare -= sum(file.stat().st_size for file in folder.iterdir())
        if spare < 0:
            remove(folder)


def _pictures(examples: Examples, example: Example) -> torch.Tensor:
    return torch.from_numpy(np.load(examples.pixels / f"{example.id}.npy"))


def _bytes_needed(trunk: Trunk, examples: Examples) -> int:
    one = encode(trunk, _pictures(examples, examples.train[0])[:1])
    return one.nbytes * sum(len(example.faces) for example in [*examples.train, *examples.val])


def _store(trunk: Trunk, examples: Examples, folder: Path) -> None:
    @one_thread()
    def work(example: Example) -> None:
        with atomic(folder / f"{example.id}.npy") as scratch:
            np.save(scratch, encode(trunk, _pictures(examples, example)).contiguous().numpy())

    missing = [e for e in [*examples.train, *examples.val] if not (folder / f"{e.id}.npy").exists()]
    for _ in track(in_threads(work, missing), "Running the trunk", len(missing)):
        pass
