"""The capsule head, other ways to run the networks, and what a GPU adds."""

import os
import zlib
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import torch
from torch import Tensor, nn

from benchmarks.baselines import LoopedCapsules
from benchmarks.common import (
    ONE_POINT,
    Figures,
    Setting,
    faceforensics,
    fastest,
    quick,
    timed,
    untrained_bundle,
    workers,
)
from benchmarks.video import CROPS
from reelgate.components.common.compute import best_device, mixed_precision, one_thread
from reelgate.components.common.parallel import cores
from reelgate.components.layers.capsules import CapsuleHead
from reelgate.components.training import jobs, loop
from reelgate.components.training.sweep import make_jobs
from reelgate.components.video.clips import read_clips
from reelgate.components.video.mtcnn import ON_GPU

# Trunk channels, the side of its maps, and the capsules' width.
HEADS = {"quick spatial": (128, 24, 16), "quick temporal": (128, 14, 16), "paper": (256, 28, 64)}


def head(_: Setting) -> Figures:
    """Forward and backward on a batch of 32. Both sides get the memory layout that suits them best."""
    device, figures = best_device(), {}
    for name, (channels, side, width) in HEADS.items():
        ours = CapsuleHead(channels, 10, width, "idra", 3).to(device)
        looped = deepcopy(ours)
        looped.primary = LoopedCapsules(ours.primary).to(device)
        features = torch.randn(32, channels, side, side, device=device)
        with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            difference = (ours.primary(features) - looped.primary(features)).abs().max().item()
        figures[name] = {"largest_difference": difference}
        for precision, context in {"float32": nullcontext, "mixed": partial(mixed_precision, device)}.items():
            seconds = [
                min(
                    _step_seconds(network, features, layout, context)
                    for layout in (torch.channels_last, torch.contiguous_format)
                )
                for network in (ours, looped)
            ]
            figures[name][precision] = {"ms": 1000 * seconds[0], "speed": seconds[1] / seconds[0]}
    return figures


def _step_seconds(network: nn.Module, features: Tensor, layout: torch.memory_format, context: type) -> float:
    network, features = deepcopy(network).to(memory_format=layout), features.contiguous(memory_format=layout)

    def step() -> None:
        with context():
            outputs = network(features)
        outputs.sum().backward()

    with one_thread():  # as in a trial
        return fastest(step)


@one_thread()
@torch.no_grad()
def backends(setting: Setting) -> Figures:
    """Scoring eight crops on one core. ONNX Runtime is measured if it and onnxscript are installed."""
    bundle = untrained_bundle()
    network = bundle.networks["spatial"].to(memory_format=torch.channels_last)
    size = bundle.streams["spatial"].input.size
    pixels = torch.randint(255, (8, 1, size, size, 3), dtype=torch.uint8)
    eager = fastest(partial(network, pixels), 10)

    def compiled() -> nn.Module:
        (model := torch.compile(network))(pixels)
        return model

    def exported() -> object:
        import onnxruntime

        torch.onnx.export(network, (pixels,), path := setting.scratch / "a.onnx", input_names=["x"], verbose=False)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        return lambda x: torch.from_numpy(session.run(None, {"x": x.numpy()})[0])

    figures: Figures = {"eager_ms": 1000 * eager}
    for name, prepare in {"torch.compile": compiled, "onnxruntime": exported}.items():
        if name != "onnxruntime" or (find_spec("onnxruntime") and find_spec("onnxscript")):
            seconds, run = timed(prepare)
            figures[name] = {
                "preparation_seconds": seconds,
                "speed": eager / fastest(partial(run, pixels), 10),
                "largest_difference": (run(pixels) - network(pixels)).abs().max().item(),
            }
    return figures


def gpu(setting: Setting) -> Figures:
    """Training at the paper's sizes on ResNet-18: mixed precision, and several trials on one GPU."""
    if best_device().type != "cuda":
        return {"skipped": "there is no GPU"}
    workspace, videos = faceforensics(setting)
    sizes = {"size": 224, "capsule_width": 64, "training": {"epochs": 6, "draws": 32, "batch": 64}}
    job = next(iter(make_jobs(workspace, videos, quick(**ONE_POINT, **sizes)[1][:1], 0).values()))
    pictures = 6 * 32 * len(job.examples.train)

    def rate(trials: int, mixed: bool) -> float:
        with workers(trials) as pool:
            for run in ("warm", "timed"):
                copies = [replace(job, folder=job.folder / f"{run}{trials}{mixed}{n}") for n in range(trials)]
                seconds = timed(lambda copies=copies: list(pool.map(partial(_train, mixed=mixed), copies)))[0]
        return trials * pictures / seconds

    rates = {"float32": rate(1, False), "mixed": rate(1, True), "mixed, four trials": rate(4, True)}
    figures = {name: {"pictures_per_second": value, "speed": value / rates["float32"]} for name, value in rates.items()}
    return figures | {"finding faces": _faces_on_gpu([Path(video.path) for video in videos])}


def _faces_on_gpu(paths: list[Path]) -> Figures:
    runs = []
    for switch in "01":
        with patch.dict(os.environ, {ON_GPU: switch}), workers() as pool:
            list(pool.map(_crops, paths[: 2 * cores()]))
            runs.append(timed(lambda pool=pool: list(pool.map(_crops, paths))))
    (cpu, ours), (on_gpu, theirs) = runs
    same = sum(a == b for a, b in zip(ours, theirs, strict=True)) / len(paths)
    return {"cpu_seconds": cpu, "gpu_seconds": on_gpu, "speed": cpu / on_gpu, "videos_with_equal_crops": same}


def _crops(path: Path) -> int:
    return zlib.crc32(read_clips(path, [CROPS]).clips[CROPS].pixels.tobytes())


def _train(job: jobs.Job, mixed: bool) -> None:
    precision = mixed_precision if mixed else nullcontext
    with patch.object(loop, "mixed_precision", precision), patch.object(jobs, "mixed_precision", precision):
        loop.train(job)
