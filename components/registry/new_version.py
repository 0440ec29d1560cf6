"""Store a trained or imported model as a version that never changes, with all that an audit will ask for."""

import platform
import tempfile
import time
from collections.abc import Mapping, Sequence
from importlib.metadata import distributions, version
from pathlib import Path
from typing import Any

import torch

from reelgate.components.cluster.node import installed_code
from reelgate.components.common import plugins
from reelgate.components.common.files import digest, file_hash, now, read_json, write_json
from reelgate.components.common.origins import is_imported, origins_of
from reelgate.components.common.workspace import CARD, WEIGHTS
from reelgate.components.data.manifest import Video, read_manifest, write_manifest
from reelgate.components.data.store import Store
from reelgate.components.registry.model_store import store_model
from reelgate.components.registry.registry import (
    CORE,
    FIGURES,
    PROVENANCE,
    RANKING,
    REPORT,
    SCORES,
    VIDEOS,
    Registry,
    note,
)

EVIDENCE = (FIGURES, SCORES, REPORT, RANKING, "sweep/trials.json", "audit/findings.json")


def register(registry: Registry, settings: Mapping[str, Any]) -> str:
    """The pipeline's model as a new version, unless it is stored already with the same test results."""
    pipeline = registry.workspace.pipeline
    files = {file.name: file for file in [*(pipeline / "model").iterdir(), *(pipeline / name for name in EVIDENCE)]}
    used = [video for part in ("fit", "test") for video in read_manifest(pipeline / f"audit/{part}.csv")]
    return add_version(registry, files, used, settings)


def add_version(registry: Registry, files: dict[str, Path], used: Sequence[Video], settings: Mapping[str, Any]) -> str:
    """Call it with the workspace locked. `used` are the videos that it was made from and tested on."""
    contents = digest([file_hash(files[name]) for name in CORE if name in files])  # a table has no weights
    models = registry.read()["models"]
    if known := next(
        (name for name, model in models.items() if model["contents"] == contents and not model.get("lost")), None
    ):
        return known
    # The workspace's lock keeps the number ours. The registry's stays free, for a rollback meanwhile.
    name = f"v{max((int(known[1:]) for known in models), default=0) + 1}"
    if (folder := registry.folder(name)).exists():  # left by a run that was stopped just here
        (strays := registry.workspace.registry / "unregistered").mkdir(exist_ok=True)
        folder.rename(strays / f"{name}-{time.time_ns()}")
    card = read_json(files[CARD])
    labels = {"detector": card["detector"], "data": Store(registry.workspace).version_in_use()}
    with tempfile.TemporaryDirectory(dir=registry.workspace.state, prefix=".partial-") as scratch:
        files = files | {file: Path(scratch) / file for file in (PROVENANCE, VIDEOS)}
        write_json(files[PROVENANCE], {"format": 1, "data": labels["data"], **settings, **_environment()})
        write_manifest(files[VIDEOS], used)
        store_model(registry, name, list(files.values()), labels)
        hashes = {file: file_hash(source) for file, source in sorted(files.items())}
    for file in files:
        (folder / file).chmod(0o444)
    figures = read_json(folder / FIGURES)
    with registry.changing() as state:
        state["models"][name] = {
            "time": now(),
            **labels,
            "contents": contents,
            "bundle": digest(*(hashes[file] for file in (CARD, WEIGHTS) if file in hashes)),
            "origins": (origins := origins_of(card)),
            "files": hashes,
            "test": {
                key: figures[key] for key in ("auc", "auc_interval", "videos", "groups", "accepted", "made_up_fakes")
            },
            "gate": None,
            "withdrawn": False,
        }
        if is_imported(card):
            note(state, "imported", name, f"{origins[0]['source']}, tested on the data {labels['data']}")
        else:
            note(state, "trained", name, f"{labels['detector']} on the data {labels['data']}")
    return name


def _environment() -> dict[str, Any]:
    return {
        "reelgate": version("reelgate"),
        "code": installed_code(),
        "python": platform.python_version(),
        "system": platform.platform(),
        "processor": torch.backends.cpu.get_cpu_capability(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "plugins": plugins.versions(*plugins.IN_A_FILE),
        "packages": dict(sorted((found.name, found.version) for found in distributions() if found.name)),
    }
