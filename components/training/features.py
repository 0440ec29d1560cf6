"""A frozen trunk's output on disk, computed once for all the trainings that share it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

from reelgate.components.common.cache_versions import cache_version
from reelgate.components.common.compute import best_device, one_thread
from reelgate.components.common.files import atomic, digest, remove
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import track
from reelgate.components.layers.trunks import Trunk
from reelgate.components.training.batches import Features
from reelgate.components.training.jobs import Job, encode, is_whole_array
from reelgate.components.video.crop_file import Crops


def with_features(
    jobs: Mapping[str, Job], caches: Path, budget: float, device: torch.device | None = None, maps_too: bool = True
) -> dict[str, Job]:
    """The jobs, reading stored features for as many of their inputs as fit in `budget` bytes."""
    root, result, device = caches / "features", dict(jobs), device or best_device()
    maps_too &= device.type == "cpu"  # a GPU runs the trunk faster than a disk could deliver its maps
    sharing = defaultdict(list)
    for key, job in jobs.items():
        if (spec := job.stream.blueprint.trunk) and job.stream.cacheable and (maps_too or spec.reading == "summary"):
            sharing[root / feature_folder(job)].append(key)
    load, chosen = cache(partial(Trunk, pretrained=True)), {}
    for folder, keys in sharing.items():
        trunk, crops = load(jobs[keys[0]].stream.blueprint.trunk), jobs[keys[0]].examples.crops
        videos = list(dict.fromkeys(content_id for key in keys for content_id in jobs[key].examples.ids))
        if (size := _bytes_needed(trunk, crops, videos) if budget < math.inf else 0) <= budget:
            chosen[folder], budget = (trunk, crops, videos), budget - size
    make_room(root, chosen, budget)
    for folder, work in chosen.items():
        _store(*work, folder, device)
        result |= {key: replace(jobs[key], features=folder) for key in sharing[folder]}
    return result


def feature_folder(job: Job) -> str:
    trunk = job.stream.blueprint.model_dump()["trunk"]
    return digest(job.stream.input.model_dump(), trunk, cache_version("features"), job.versions)


def make_room(root: Path, keep: Iterable[Path], spare: float) -> None:
    """Remove the oldest features of other sweeps until they take at most `spare` bytes."""
    for folder in sorted(set(root.glob("*")) - set(keep), key=lambda folder: -folder.stat().st_mtime):
        spare -= sum(file.stat().st_size for file in folder.iterdir())
        if spare < 0:
            remove(folder)


def _bytes_needed(trunk: Trunk, crops: Crops, ids: Sequence[str]) -> int:
    one = encode(trunk, torch.tensor(crops.read(ids[0], slice(1))))
    return one.nbytes * sum(map(crops.count, ids))


def _store(trunk: Trunk, crops: Crops, ids: Sequence[str], folder: Path, device: torch.device) -> None:
    trunk.to(device)

    @one_thread()
    def work(content_id: str) -> None:
        features = encode(trunk, torch.tensor(crops.read(content_id), device=device))
        with atomic(Features(folder).file(content_id)) as scratch:
            np.save(scratch, features.contiguous().cpu().numpy())

    missing = [content_id for content_id in ids if not is_whole_array(Features(folder).file(content_id))]
    for _ in track(in_threads(work, missing), "Running the trunk", len(missing)):
        pass
