"""How fast a training is fed, and whether two workers learn what one does."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Generator
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from subprocess import PIPE
from unittest.mock import patch

import numpy as np
import psutil
import torch
from safetensors.torch import load_file

from benchmarks.common import Figures, Setting, timed, workers
from reelgate.components.common.compute import CPU
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.layers import transformer
from reelgate.components.training import jobs, loader, loop
from reelgate.components.training.batches import Batches, Step
from reelgate.components.training.grid import expand
from reelgate.components.training.jobs import LEARNED, Job
from reelgate.components.training.sampler import Sampler
from reelgate.components.training.sweep import make_jobs
from tests.support.unversioned import load

Epochs = Generator[tuple[float, float], None, None]  # the seconds of each, and the CPU seconds in all processes
RECIPES = ("vit-lora", "self-blend")  # the first is the default detector's
STEPS, BATCH, ROUNDS = 8, 32, 11
# The same work by the first release, which read raw arrays.
RELEASED = """
import json, pathlib, sys, time, numpy as np, torch
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.training.batches import load_batch
from reelgate.components.training.examples import Example, Examples
from reelgate.components.training.grid import expand
from reelgate.components.training.sampler import Sampler

torch.set_num_threads(1)
folder, (detector, settings, rows) = pathlib.Path(sys.argv[1]), json.loads(sys.argv[2])
stream = expand(CATALOGUE[detector], "paper", settings)[1][0].stream()
train = [Example(*row[:5], *map(np.array, row[5:])) for row in rows]
sampler = Sampler(Examples(folder, train, [], twins=stream.recipe.twins), stream)
for _ in sys.stdin:
    random, started = np.random.default_rng(0), time.process_time()
    for couples in sampler.epoch(random):
        load_batch(couples, folder, stream, random)
    print(time.process_time() - started, flush=True)
"""


def pairs(setting: Setting) -> Figures:
    """Augmented pairs of 224 px a second, with no network, by the `paper` recipes without reconstructions."""
    figures, size = {}, STEPS * BATCH // 2
    training = {"reconstructions": 0, "batch": BATCH, "epochs": 1, "draws": 512, "max_steps": STEPS}
    settings = {"size": 224, "samples": 8, "trunk": "vit_small_patch14_dinov2.lvd142m", "training": training}
    for detector in RECIPES:
        own = settings | ({"trunk": "resnet18.a1_in1k"} if detector == "self-blend" else {})
        job = _job(setting, detector, "paper", own)
        racers = [_epochs(job, 0), _epochs(job, 2)]
        if setting.before:
            racers.append(_released(job, [detector, own], setting.scratch / detector, setting.before))
        # They take turns, since a shared machine's speed drifts. The first round warms up.
        rounds = np.array([[next(racer) for racer in racers] for _ in range(ROUNDS + 1)][1:])
        for racer in racers:
            racer.close()
        clock, cpu = rounds.T
        figures[detector] = found = {
            "per_core_second": size / np.median(cpu[0]),
            "two_against_one": np.median(clock[0] / clock[1]),
            # What two idle cores allow. The figure above falls when the machine has other work.
            "two_against_one_by_cpu_time": 2 * np.median(cpu[0] / cpu[1]),
        }
        if setting.before:
            found |= {"before": size / np.median(cpu[2]), "speed": np.median(cpu[2] / cpu[0])}
    return figures


def _job(setting: Setting, detector: str, preset: str, settings: dict) -> Job:
    workspace, videos = load(setting.scratch / f"feeding-{detector}-{preset}", setting.samples / "dfdc")
    videos = [replace(video, split=split) for video in videos for split in ("train", "val")]
    (job,) = make_jobs(workspace, videos, expand(CATALOGUE[detector], preset, settings)[1][:1], 0).values()
    return job


def _epochs(job: Job, processes: int) -> Epochs:
    def cpu() -> float:
        return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(True))

    with patch.object(loader, "LEAST_CORES", 2):
        feed = loader.Loader(Batches(job.source, job.stream, 0), CPU, processes)
    while True:
        epoch, before = Sampler(job.examples, job.stream).epoch(np.random.default_rng(0)), cpu()
        steps = (Step(step, list(enumerate(drawn))) for step, drawn in enumerate(epoch))
        yield timed(lambda steps=steps: sum(map(len, feed(steps))))[0], cpu() - before


def _released(job: Job, detector: list, folder: Path, checkout: Path) -> Epochs:
    folder.mkdir()
    rows = []
    for e in job.examples.train:
        np.save(folder / e.id, job.examples.crops.read(e.id))
        rows.append([e.id, e.fake, e.dataset, e.group, e.footage, *(a.tolist() for a in (e.units, e.faces, e.times))])
    command = [sys.executable, "-c", RELEASED, folder, json.dumps([*detector, rows])]
    variables = os.environ | {"PYTHONPATH": str(checkout / "src")}
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, cwd=folder, env=variables) as process:
        while True:
            print(file=process.stdin, flush=True)
            yield (seconds := float(process.stdout.readline())), seconds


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
