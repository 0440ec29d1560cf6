"""A sweep on many videos. They are links to the cached clips of the ten DFDC samples, each under an id of its own."""

import os
import shutil
import signal
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import ONE_POINT, Figures, Setting, alone, quick, timed
from reelgate.components.cluster.node import WORK
from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.code import installed_code
from reelgate.components.common.compute import CPU
from reelgate.components.common.parallel import TRANSFERS, in_threads
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import read_manifest, write_manifest
from reelgate.components.data.transfer import OURS, Transfer
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.training.grid import Training, inputs_of
from reelgate.components.training.loop import Trainer
from reelgate.components.training.remote_job import RemoteJob
from reelgate.components.training.sweep import make_jobs, run_sweep
from tests.support import servers
from tests.support.unversioned import load

FEW, DFDC = 200, 120_000
VAL_EVERY, TRIES = 7, 5


def wait(setting: Setting) -> Figures:
    """From a trial's start on a node with an empty disk to its first step, with the crops in S3."""
    trainings, figures = quick(**ONE_POINT)[1][:1], {}
    for size in (FEW, 10 * FEW):
        workspace, folder = _many(setting, trainings, size), setting.scratch / f"wait{size}"
        (job,) = make_jobs(workspace, read_manifest(workspace.manifest), trainings, 0).values()
        with servers.s3_server(folder) as s3, patch.dict(os.environ, servers.KEYS):
            crops, tries = job.examples.crops.folder, []
            shutil.copytree(crops, folder / "s3/bucket/data" / OURS / "clips" / crops.name, copy_function=os.link)
            transfer = Transfer(Remote("s3://bucket/data", {"endpoint_url": s3.url}))
            for node in (folder / f"node{number}" for number in range(TRIES)):
                with patch.dict(os.environ, {WORK: str(node)}), patch.object(Trainer, "step", side_effect=Started):
                    started = time.perf_counter(), time.process_time()
                    with suppress(Started):
                        RemoteJob(transfer, "sweep", installed_code()).train(job, 1, print, CPU)
                    tries.append((time.perf_counter() - started[0], time.process_time() - started[1]))
            figures[size] = dict(zip(("seconds", "cpu_seconds"), map(min, *tries), strict=True)) | {
                "files_fetched": len(list(node.rglob("*.safetensors"))),
                "seconds_to_fetch_all": _fetch_all(transfer, crops, node / "all"),
            }
    return figures | {"growth": figures[10 * FEW]["seconds"] / figures[FEW]["seconds"]}


class Started(Exception):
    pass


def _fetch_all(transfer: Transfer, crops: Path, target: Path) -> float:
    fetches = in_threads(lambda file: transfer.shared(file).fetch(target / file.name), crops.iterdir(), TRANSFERS)
    seconds = timed(lambda: list(fetches))[0]
    shutil.rmtree(target)
    return seconds


def large(setting: Setting) -> Figures:
    """The paper's 30 trainings at the quick sizes, on two Ray nodes, until both nodes have read their first crops."""
    paper = CATALOGUE["icapsnet-tsf"].presets["paper"]
    trainings = quick(**{name: paper[name] for name in ONE_POINT})[1]
    workspace = _many(setting, trainings, DFDC)
    (shared := Path(Transfer.of(workspace).clip_folders.url)).parent.mkdir(parents=True)
    shared.symlink_to(workspace.cache / "clips")
    with servers.RayCluster(hidden=setting.scratch / "source") as cluster, patch.dict(os.environ, cluster.variables):
        nodes = [cluster.add_node(name) for name in ("a", "b")]
        _, peak, figures = alone(_start, workspace.root, trainings, cluster.address, nodes)
    return {"videos": DFDC, "trainings": len(trainings), "driver_peak_mib": peak, **figures}


def _start(root: Path, trainings: list[Training], address: str, nodes: list[Path]) -> Figures:
    workspace, figures, started = WorkspaceDir(root), {}, time.perf_counter()

    def stop_once_fed() -> None:
        while not all(any(node.glob("*/clips/*/[!.]*.safetensors")) for node in nodes):
            time.sleep(1)
        figures.update(seconds=time.perf_counter() - started, driver_cpu_seconds=time.process_time())
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=stop_once_fed, daemon=True).start()
    with suppress(KeyboardInterrupt):
        run_sweep(workspace, read_manifest(workspace.manifest), trainings, 0, SweepSettings(address=address), root)
    return figures


def _many(setting: Setting, trainings: list[Training], size: int) -> WorkspaceDir:
    source, videos = load(setting.scratch / "source", setting.samples / "dfdc")
    workspace, inputs = WorkspaceDir(setting.scratch / f"many{size}"), inputs_of(trainings)
    (theirs := ClipCache(source)).fill((video.id for video in videos), inputs)
    many = []
    for number in range(size):
        video, split = videos[number % len(videos)], "train" if number % VAL_EVERY else "val"
        tie = f"{number // len(videos)}"
        many.append(replace(video, id=f"{video.id[:8]}{number:024x}", split=split, group=tie, footage=tie))
    for folder in theirs.root.iterdir():
        (target := ClipCache(workspace).root / folder.name).mkdir(parents=True)
        files = {file.name[:8]: (str(file), file.suffix) for file in folder.iterdir()}
        for video in many:
            file, suffix = files[video.id[:8]]
            os.link(file, f"{target}/{video.id}{suffix}")
    write_manifest(workspace.manifest, many)
    return workspace
