"""For each stage, just the settings and the cache versions that its result depends on."""

import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import Any

from reelgate.components.common.cache_versions import cache_version
from reelgate.components.common.files import digest, read_cached, write_json
from reelgate.components.common.plugins import DETECTORS, ELSEWHERE, FOLDER
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.findings import AUDIT_VERSION
from reelgate.components.data.store import Store
from reelgate.components.data.suite import read_suite
from reelgate.components.settings.params import Params

Plan = dict[str, dict[str, Any]]


def make_plan(params: Params) -> Plan:
    from reelgate.components.training.grid import inputs_of, labels_needed

    points, trainings = params.grid()
    # In a fixed order, so that listing the same values otherwise changes nothing.
    trainings.sort(key=lambda training: (training.key, training.detector))
    spaces = [space.record for space in params.spaces()]
    search = {"spaces": spaces, **params.sweep.model_dump(include={"search", "trials"})}
    release = version("reelgate")  # for the stages that write pages, which take seconds
    return {
        "extract": {
            "version": cache_version("clips") | {"audit": AUDIT_VERSION},
            "inputs": [spec.model_dump() for spec in sorted(inputs_of(trainings), key=repr)],
        },
        "validate": {
            "version": {"audit": AUDIT_VERSION, "release": release},
            "audit": params.audit.model_dump(mode="json"),
            "labels": labels_needed(trainings),
        },
        "sweep": {
            "version": cache_version("trials"),
            "trainings": [asdict(training) for training in trainings],
            "seed": params.seed,
            "weights": params.dataset_weights,
            "stop_early": params.sweep.stop_early,
            **(search if spaces else {}),
        },
        "select": {
            "version": cache_version("selection"),
            "points": [] if spaces else [asdict(point) for point in points],
            "false_positives": params.operating_point.false_positive_rate,
        },
        "evaluate": {
            "version": cache_version("metrics"),
            "detectors": {name: value for training in trainings for name, value in training.versions.items()},
        },
        "report": {"version": release},
    }


def cached_plan(workspace: WorkspaceDir, params: Params) -> Plan:
    """`make_plan`, without the seconds that importing PyTorch takes, as long as nothing that it read has changed."""
    file, gpus = workspace.cache / "plan.json", sorted(map(str, Path("/dev").glob("nvidia*")))
    # A GPU's driver may be found through this variable. Importing OpenCV adds its own folder to it.
    libraries = [part for part in os.environ.get("LD_LIBRARY_PATH", "").split(":") if part and "cv2" not in part]
    machine = __file__, sys.prefix, gpus, libraries, os.environ.get("CUDA_VISIBLE_DEVICES")
    folders = filter(None, [workspace.root / FOLDER, os.environ.get(ELSEWHERE)])
    plugins = sorted(str(file) for folder in folders for file in Path(folder).glob("*.py"))
    key = digest(params.model_dump(mode="json"), machine, plugins)
    if (known := read_cached(file)) and known["key"] == key and known["files"] == _stamps(known["files"]):
        return known["plan"]
    plan = make_plan(params)
    write_json(file, {"key": key, "files": _stamps([*gpus, *plugins, *_files_behind(plan)]), "plan": plan})
    return plan


def _files_behind(plan: Plan) -> Iterator[str]:
    """The installed packages, our own source and that of plug-ins, and the folders of trunks."""
    yield sysconfig.get_path("purelib")
    packages = {"reelgate", *(point.module.partition(".")[0] for point in entry_points(group=DETECTORS))}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in packages and (file := getattr(module, "__file__", None)):
            yield file
    for training in plan["sweep"]["trainings"]:
        if (trunk := training["record"]["blueprint"]["trunk"]) and trunk["contents"]:
            yield from map(str, [trunk["source"], *Path(trunk["source"]).iterdir()])


def _stamps(paths: Iterable[str]) -> dict[str, int | None]:
    return {path: Path(path).stat().st_ctime_ns if Path(path).exists() else None for path in paths}


def _with_suite(workspace: WorkspaceDir, plan: Plan) -> Plan:
    return plan | {"validate": plan["validate"] | {"suite": read_suite(workspace).model_dump(mode="json")}}


def write_plan(workspace: WorkspaceDir, plan: Plan) -> None:
    for stage, content in _with_suite(workspace, plan).items():
        write_json(workspace.pipeline / "plan" / f"{stage}.json", content)


def stored_plan(workspace: WorkspaceDir, stage: str) -> dict[str, Any]:
    return read_cached(workspace.pipeline / "plan" / f"{stage}.json") or {}


def is_current(workspace: WorkspaceDir, plan: Plan) -> bool:
    return all(stored_plan(workspace, stage) == content for stage, content in _with_suite(workspace, plan).items())


def fingerprint(workspace: WorkspaceDir, params: Params) -> str:
    """Of all that could make a retrain end otherwise: the training data, the plan and the gate's policy."""
    videos = [
        (v.dataset, v.id, v.label, v.split, v.group, v.periods, v.extra)
        for v in Store(workspace).current()
        if v.role == "train"
    ]
    return digest(sorted(videos), _with_suite(workspace, cached_plan(workspace, params)), params.policy.model_dump())
