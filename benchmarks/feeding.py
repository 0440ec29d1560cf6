"""How fast a training is fed, and whether two workers learn what one does."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import torch
from safetensors.torch import load_file

from benchmarks.common import Figures, Setting, timed, workers
from reelgate.components.common.compute import CPU, one_thread
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.layers import transformer
from reelgate.components.training import jobs, loader, loop
from reelgate.components.training.batches import Batches, Step
from reelgate.components.training.grid import expand
from reelgate.components.training.jobs import LEARNED, Job
from reelgate.components.training.sampler import Sampler
from reelgate.components.training.sweep import make_jobs
from tests.support.unversioned import load

RECIPES = ("vit-lora", "self-blend")  # the first is the default detector's
STEPS, BATCH, ROUNDS = 16, 32, 3
# The same work by the first release, which read raw arrays.
RELEASED = """
import json, pathlib, sys, time, numpy as np, torch
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.training.batches import load_batch
from reelgate.components.training.examples import Example, Examples
from reelgate.components.training.grid import expand
from reelgate.components.training.sampler import Sampler

torch.set_num_threads(1)
folder, (detector, settings, rows, rounds) = pathlib.Path(sys.argv[1]), json.loads(sys.argv[2])
stream = expand(CATALOGUE[detector], "paper", settings)[1][0].stream()
train = [Example(*row[:5], *map(np.array, row[5:])) for row in rows]
sampler, seconds = Sampler(Examples(folder, train, [], twins=stream.recipe.twins), stream), []
for _ in range(rounds + 1):
    random, started = np.random.default_rng(0), time.process_time()
    for couples in sampler.epoch(random):
        load_batch(couples, folder, stream, random)
    seconds.append(time.process_time() - started)
print(min(seconds))
"""


def pairs(setting: Setting) -> Figures:
    """Augmented pairs of 224 px a second, with no network, by the `paper` recipes without reconstructions."""
    figures, size = {}, STEPS * BATCH // 2
    training = {"reconstructions": 0, "batch": BATCH, "epochs": 1, "draws": 512, "max_steps": STEPS}
    settings = {"size": 224, "samples": 8, "trunk": "vit_small_patch14_dinov2.lvd142m", "training": training}
    for detector in RECIPES:
        own = settings | ({"trunk": "resnet18.a1_in1k"} if detector == "self-blend" else {})
        job = _job(setting, detector, "paper", own)
        one, two = (min(_epochs(job, processes)) for processes in (0, 2))
        figures[detector] = found = {
            "per_core_second": size / one[1],
            "two_against_one": one[0] / two[0],
            # What two idle cores allow. The figure above falls when the machine has other work.
            "two_against_one_by_cpu_time": 2 * one[1] / two[1],
        }
        if setting.before:
            before = size / _released(job, [detector, own], setting.scratch / detector, setting.before)
            found |= {"before": before, "speed": found["per_core_second"] / before}
    return figures


def _job(setting: Setting, detector: str, preset: str, settings: dict) -> Job:
    workspace, videos = load(setting.scratch / f"feeding-{detector}-{preset}", setting.samples / "dfdc")
    videos = [replace(video, split=split) for video in videos for split in ("train", "val")]
    (job,) = make_jobs(workspace, videos, expand(CATALOGUE[detector], preset, settings)[1][:1], 0).values()
    return job


def _epochs(job: Job, processes: int) -> Iterator[tuple[float, float]]:
    """The seconds, and the CPU seconds in all processes, of each epoch after the first."""

    def cpu() -> float:
        return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(True))

    with patch.object(loader, "LEAST_CORES", 2), one_thread():
        feed = loader.Loader(Batches(job.source, job.stream, 0), CPU, processes)
        for number in range(ROUNDS + 1):
            epoch, before = Sampler(job.examples, job.stream).epoch(np.random.default_rng(0)), cpu()
            steps = (Step(step, list(enumerate(drawn))) for step, drawn in enumerate(epoch))
            seconds = timed(lambda steps=steps: sum(map(len, feed(steps))))[0]
            if number:
                yield seconds, cpu() - before


def _released(job: Job, detector: list, folder: Path, checkout: Path) -> float:
    folder.mkdir()
    rows = []
    for e in job.examples.train:
        np.save(folder / e.id, job.examples.crops.read(e.id))
        rows.append([e.id, e.fake, e.dataset, e.group, e.footage, *(a.tolist() for a in (e.units, e.faces, e.times))])
    command = [sys.executable, "-c", RELEASED, folder, json.dumps([*detector, rows, ROUNDS])]
    return float(subprocess.check_output(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(checkout / "src")}))


def ddp(setting: Setting) -> Figures:
    """Twenty steps of LoRA on DINOv2 by two workers over gloo, and by one with both their batches."""
    training = {"reconstructions": 0, "batch": 8, "epochs": 2, "max_steps": 20, "rate": 1e-3}
    settings = {"trunk": "vit_small_patch14_dinov2.lvd142m", "size": 56, "samples": 4, "training": training}
    job, figures = _job(setting, "vit-lora", "quick", settings), {}
    start = job.stream.blueprint.build(pretrained=True).learned()
    with workers(2) as pool:
        for precision in ("float32", "mixed"):
            one, two = (replace(job, folder=setting.scratch / f"{precision}{number}") for number in (1, 2))
            list(pool.map(_train, [two, two], [precision] * 2, [0, 1]))
            pool.submit(_train, one, precision).result()
            alone, shared = (load_file(each.folder / LEARNED) for each in (one, two))
            apart, moved = (torch.cat([(alone[n] - other[n]).ravel() for n in alone]) for other in (shared, start))
            figures[precision] = {
                "largest_difference": float(apart.abs().max()),
                "share_of_distance_moved": float(apart.norm() / moved.norm()),
            }
    return figures


def _train(job: Job, precision: str, rank: int | None = None) -> None:
    with ExitStack() as stack:
        for module in (jobs, loop, transformer) if precision == "float32" else ():
            stack.enter_context(patch.object(module, "mixed_precision", nullcontext))
        if rank is not None:
            os.environ["GLOO_SOCKET_IFNAME"] = "lo"
            torch.distributed.init_process_group("gloo", f"file://{job.folder}.group", rank=rank, world_size=2)
            stack.callback(torch.distributed.destroy_process_group)
        loop.train(job, device=CPU)
