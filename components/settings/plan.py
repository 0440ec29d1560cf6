"""For each stage, just the settings and the code that its result depends on."""

from dataclasses import asdict
from typing import Any

from reelgate.components.common.code import code_digest
from reelgate.components.common.files import digest, read_cached
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.store import Store
from reelgate.components.settings.params import Params
from reelgate.components.training.grid import inputs_of, labels_needed
from reelgate.components.training.jobs import CODE

STAGE_CODE = {
    "extract": ("video", "data/clip_cache.py", "data/measures.py"),
    "validate": ("data", "common/templates"),
    "sweep": (*CODE, "training/sweep.py"),
    "select": (
        *CODE,
        "inference",
        "training/selection.py",
        "training/calibration.py",
        "training/thresholds.py",
        "training/face_table.py",
        "evaluation/metrics.py",
        "evaluation/observations.py",
    ),
    "evaluate": (
        *CODE,
        "inference",
        *(f"evaluation/{name}.py" for name in ("score_cache", "scores", "metrics", "ranking", "slices")),
    ),
    "report": ("evaluation", "common/pages.py", "common/figures.py", "common/templates"),
}


def make_plan(params: Params) -> dict[str, dict[str, Any]]:
    points, trainings = params.grid()
    # In a fixed order, so that listing the same values otherwise changes nothing.
    trainings.sort(key=lambda training: (training.key, training.detector))
    settings: dict[str, dict[str, Any]] = {
        "extract": {"inputs": [spec.model_dump() for spec in sorted(inputs_of(trainings), key=repr)]},
        "validate": {"audit": params.audit.model_dump(mode="json"), "labels": labels_needed(trainings)},
        "sweep": {
            "trainings": [asdict(training) for training in trainings],
            "seed": params.seed,
            "weights": params.dataset_weights,
            "stop_early": params.sweep.stop_early,
        },
        "select": {
            "points": [asdict(point) for point in points],
            "false_positives": params.operating_point.false_positive_rate,
        },
    }
    return {
        stage: {"code": code_digest(*code, "../flows/stages.py"), **settings.get(stage, {})}
        for stage, code in STAGE_CODE.items()
    }


def stored_plan(workspace: WorkspaceDir, stage: str) -> dict[str, Any]:
    return read_cached(workspace.pipeline / "plan" / f"{stage}.json") or {}


def is_current(workspace: WorkspaceDir, plan: dict[str, dict[str, Any]]) -> bool:
    return all(stored_plan(workspace, stage) == content for stage, content in plan.items())


def fingerprint(workspace: WorkspaceDir, params: Params) -> str:
    """Of all that could make a retrain end otherwise: the training data, the plan and the gate's policy."""
    videos = [
        (v.dataset, v.id, v.label, v.split, v.group, v.periods) for v in Store(workspace).current() if v.role == "train"
    ]
    return digest(sorted(videos), make_plan(params), params.policy.model_dump())
