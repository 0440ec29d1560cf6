"""Check what a run depends on, and say how to mend what is wrong."""

import os
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import av
import httpx
import torch

from reelgate.components.cluster.connection import connected
from reelgate.components.common.compute import required_gpu
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.transfer import OURS
from reelgate.components.operations import prefect_server
from reelgate.components.registry.recovery import losses
from reelgate.components.registry.registry import Registry
from reelgate.components.settings.params import Params, ParamsFile
from reelgate.components.training.grid import check_downloads
from reelgate.components.video import mtcnn_networks

DECODERS = {"h264": "H.264", "hevc": "HEVC", "vp9": "VP9", "libdav1d": "AV1", "mpeg4": "MPEG-4"}
GIB = 2**30
LEAST_FREE, COMFORTABLE = 1 * GIB, 20 * GIB

Found = tuple[str, str, str]  # ok, warning or problem; what was found; what to do


@dataclass(frozen=True)
class Check:
    name: str
    status: str
    found: str
    fix: str


def examine(workspace: WorkspaceDir | None) -> Iterator[Check]:
    params = Params()

    def settings() -> Found:
        nonlocal params
        if not workspace:
            return "warning", "this is not a workspace, so the defaults are checked", "Name one with -C DIR."
        params = ParamsFile(workspace.params).params()
        return "ok", f"the preset {params.resolved_preset}, for {', '.join(params.detectors)}", ""

    root = workspace.root if workspace else Path.cwd()
    checks: dict[str, Callable[[], Found]] = {
        "settings": settings,
        "gpu": _gpu,
        "codecs": _codecs,
        "disk": lambda: _disk(root),
        "storage": lambda: _storage(workspace),
        "weights": lambda: _weights(root, params),
        "remote": lambda: _remote(workspace, params),
        "ray": lambda: _ray(params),
        "prefect": _prefect,
    }
    for name, check in checks.items():
        try:
            yield Check(name, *check())
        except ReelgateError as error:  # our messages end with what to do
            found, _, fix = " ".join(str(error).split()).rpartition(". ")
            yield Check(name, "problem", found or fix, fix if found else "")


def _gpu() -> Found:
    listed = shutil.which("nvidia-smi") and not subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode
    if listed or torch.cuda.is_available():
        required_gpu()
        return "ok", f"{torch.cuda.device_count()} × {torch.cuda.get_device_name()}", ""
    return "warning", "none on this machine", "The quick preset needs none. For paper, use a GPU or set sweep.address."


def _codecs() -> Found:
    wanted = DECODERS | {"libx264": "the H.264 encoder"}
    if missing := [words for name, words in wanted.items() if name not in av.codecs_available]:
        return (
            "problem",
            f"FFmpeg lacks {', '.join(missing)}",
            "Install PyAV's own wheel: pip install --only-binary av av",
        )
    return "ok", ", ".join(DECODERS.values()), ""


def _disk(root: Path) -> Found:
    folder, free = min(
        ((f, shutil.disk_usage(f).free) for f in (root, Path(tempfile.gettempdir()))), key=lambda p: p[1]
    )
    status = "problem" if free < LEAST_FREE else "warning" if free < COMFORTABLE else "ok"
    fix = "" if status == "ok" else "Run 'reelgate clean', or move the workspace or TMPDIR to a larger disk."
    return status, f"{free / GIB:,.1f} GiB free at {folder}", fix


def _storage(workspace: WorkspaceDir | None) -> Found:
    if workspace and (lost := losses(Registry(workspace))):
        return "problem", f"missing or damaged: {lost}", "Run 'reelgate recover'."
    return "ok", "every stored video and model is as it was stored", ""


def _weights(root: Path, params: Params) -> Found:
    mtcnn_networks.load_weights()
    with chdir(root):
        check_downloads(params.grid()[1])
    return "ok", "the face finder's and every chosen trunk's load", ""


def _remote(workspace: WorkspaceDir | None, params: Params) -> Found:
    if not shutil.which("git"):
        return "problem", "git is not installed, and DVC needs it", "Install git."
    add = "Add one with: dvc remote add --default shared s3://BUCKET/FOLDER"
    if not workspace or not (dvc := Dvc(workspace)).has_remote():
        shared = "; the cluster's nodes must see this workspace" * bool(params.sweep.address)
        return "warning", f"none, so the data and models are on this disk alone{shared}", add
    if not (remote := dvc.remote()):
        return "warning", "it is neither S3 nor a folder, so it holds the data but not the registry", add
    folder, name = remote.hasty() / OURS, f"doctor-{uuid.uuid4().hex}"
    try:
        (folder / name).write(name.encode())
    except OSError as error:
        return "problem", f"{remote.url} cannot be written: {error.strerror}", "Mount it, or make it writable."
    whole = (folder / name).read() == name.encode()
    folder.delete([name])
    if not whole:
        return "problem", f"{remote.url} does not give back what was written", "Check its endpoint and its keys."
    return "ok", f"{remote.url} can be written and read", ""


def _ray(params: Params) -> Found:
    with connected(params.sweep.address):
        from reelgate.components.cluster.capacity import Demand, live_nodes, trial_needs
        from reelgate.components.cluster.tasks import check_gpus, check_nodes

        Demand("A trial", trial_needs(params.sweep), params.sweep)
        nodes = live_nodes()
        check_nodes()
        if trial_needs(params.sweep)["GPU"] or params.sweep.gpus_per_scorer:
            check_gpus(required_gpu)
    totals = ", ".join(f"{sum(node.get(name, 0) for node in nodes):g} {name}s" for name in ("CPU", "GPU"))
    return "ok", f"{len(nodes)} nodes with {totals}" if params.sweep.address else f"starts here, with {totals}", ""


def _prefect() -> Found:
    if not (url := os.environ.get(prefect_server.ADDRESS)):
        return "ok", "no server is set, so runs and schedules start their own", ""
    prefect_server.require_server()
    user, _, password = os.environ.get("PREFECT_API_AUTH_STRING", "").partition(":")
    key = os.environ.get("PREFECT_API_KEY")
    answer = httpx.post(
        f"{url.rstrip('/')}/flows/count",
        json={},
        auth=(user, password) if user else None,
        headers={"authorization": f"Bearer {key}"} if key else None,
    )
    if not answer.is_success:
        fix = f"Check PREFECT_API_AUTH_STRING or PREFECT_API_KEY, and that {prefect_server.ADDRESS} ends in /api."
        return "problem", f"{url} answers with status {answer.status_code}", fix
    return "ok", f"{url} answers", ""
