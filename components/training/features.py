"""A frozen trunk's output on disk, computed once for all the trainings that share it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

from reelgate.components.common.code import code_digest
from reelgate.components.common.compute import best_device, one_thread
from reelgate.components.common.files import atomic, digest, remove
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import track
from reelgate.components.data.clip_cache import is_whole_array
from reelgate.components.layers.trunks import Trunk
from reelgate.components.training.batches import stored
from reelgate.components.training.jobs import CODE, Job, encode


def with_features(
    jobs: Mapping[str, Job], caches: Path, budget: float, device: torch.device | None = None, maps_too: bool = True
) -> dict[str, Job]:
    """The jobs, reading stored features for as many of their inputs as fit in `budget` bytes."""
    root, result, device = caches / "features", dict(jobs), device or best_device()
    maps_too &= device.type == "cpu"  # a GPU runs the trunk faster than a disk could deliver its maps
    sharing = defaultdict(list)
    for key, job in jobs.items():
        if (spec := job.stream.blueprint.trunk) and job.stream.cacheable and (maps_too or spec.reading == "summary"):
            sharing[root / digest(job.examples.pixels.name, spec.model_dump(), code_digest(*CODE))].append(key)
    load, chosen = cache(partial(Trunk, pretrained=True)), {}
    for folder, keys in sharing.items():
        trunk, pixels = load(jobs[keys[0]].stream.blueprint.trunk), jobs[keys[0]].examples.pixels
        videos = list(dict.fromkeys(content_id for key in keys for content_id in jobs[key].examples.ids))
        if (size := _bytes_needed(trunk, pixels, videos)) <= budget:
            chosen[folder], budget = (trunk, pixels, videos), budget - size
    make_room(root, chosen, budget)
    for folder, work in chosen.items():
        _store(*work, folder, device)
        result |= {key: replace(jobs[key], features=folder) for key in sharing[folder]}
    return result


def make_room(root: Path, keep: Iterable[Path], spare: float) -> None:
    """Remove the oldest features of other sweeps until they take at most `spare` bytes."""
    for folder in sorted(set(root.glob("*")) - set(keep), key=lambda folder: -folder.stat().st_mtime):
        spare -= sum(file.stat().st_size for file in folder.iterdir())
        if spare < 0:
            remove(folder)


def _bytes_needed(trunk: Trunk, pixels: Path, ids: Sequence[str]) -> int:
    one = encode(trunk, torch.tensor(stored(pixels, ids[0])[:1]))
    return one.nbytes * sum(len(stored(pixels, content_id)) for content_id in ids)


def _store(trunk: Trunk, pixels: Path, ids: Sequence[str], folder: Path, device: torch.device) -> None:
    trunk.to(device)

    @one_thread()
    def work(content_id: str) -> None:
        features = encode(trunk, torch.tensor(stored(pixels, content_id), device=device))
        with atomic(folder / f"{content_id}.npy") as scratch:
            np.save(scratch, features.contiguous().cpu().numpy())

    missing = [content_id for content_id in ids if not is_whole_array(folder / f"{content_id}.npy")]
    for _ in track(in_threads(work, missing), "Running the trunk", len(missing)):
        pass
