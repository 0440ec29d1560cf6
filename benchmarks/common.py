"""What the benchmarks share. Nothing here needs Prefect, DVC, Ray, BentoML or Great Expectations."""

import ctypes
import multiprocessing
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from reelgate.components.common.parallel import cores
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.manifest import Video
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.fusion import Calibration, Scoring
from reelgate.components.training.grid import Point, Training, expand

Figures = dict[str, Any]
PR_SET_CHILD_SUBREAPER = 36  # Linux then hands orphans to this process
FACEFORENSICS = "faceforensics/*/*/c23/videos/*.mp4"
# The middle of the quick sweep.
ONE_POINT = {"routing_iterations": 3, "spatial_interval": 10, "temporal_interval": 2, "fusion_weight": 0.5}


@dataclass(frozen=True)
class Setting:
    samples: Path
    scratch: Path
    model: Path | None = None
    before: Path | None = None


def faceforensics(setting: Setting, name: str = "ff") -> tuple[WorkspaceDir, list[Video]]:
    from tests.support.unversioned import load  # a bare GPU machine may lack what it imports

    return load(setting.scratch / name, setting.samples / "faceforensics", ["*/c23/*"])


def quick(**changes: Any) -> tuple[list[Point], list[Training]]:
    return expand(CATALOGUE["icapsnet-tsf"], "quick", changes)


def untrained_bundle(**changes: Any) -> Bundle:
    """The quick flagship. Its speed does not depend on its weights."""
    streams = {training.stream_name: training.stream() for training in quick(**ONE_POINT | changes)[1]}
    networks = {name: stream.blueprint.build(pretrained=False).eval() for name, stream in streams.items()}
    calibrations = dict.fromkeys(["spatial", "temporal", "spatial+temporal"], Calibration())
    return Bundle("icapsnet-tsf", streams, networks, Scoring(dict.fromkeys(streams, 0.5), calibrations=calibrations))


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - started, result


def fastest(work: Callable[[], Any], repeats: int = 5) -> float:
    work()
    return min(timed(work)[0] for _ in range(repeats))


@contextmanager
def workers(number: int = 0) -> Iterator[ProcessPoolExecutor]:
    """A fresh process for each core, with one thread each."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(number or cores(), context, torch.set_num_threads, (1,)) as pool:
        yield pool


def alone(work: Callable[..., Any], *arguments: Any) -> tuple[float, float, Any]:
    """Seconds, peak memory in MiB and the result of some work in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, work, *arguments).result()


def _measured(work: Callable[..., Any], *arguments: Any) -> tuple[float, float, Any]:
    seconds, result = timed(lambda: work(*arguments))
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return seconds, int(status["VmHWM"].split()[0]) / 1024, result


def cpu_seconds(command: Sequence[str | Path], **options: Any) -> float:
    """Of a command and all its descendants, also those that it does not wait for."""
    import psutil  # a bare GPU machine may lack it

    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    before, others = os.times(), set(psutil.Process().children())
    subprocess.run(command, check=True, capture_output=True, **options)
    for orphan in set(psutil.Process().children()) - others:
        with suppress(psutil.TimeoutExpired):
            orphan.wait(10)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system
