"""What the last retrain ended with, so that one with nothing to do need not start Prefect."""

from collections.abc import Mapping
from typing import Any

from reelgate.components.common.files import digest, file_hash
from reelgate.components.operations import pipeline, release
from reelgate.components.operations.schedule_state import changing_schedule_state, read_schedule_state
from reelgate.components.registry.registry import Registry
from reelgate.components.settings.params import Params
from reelgate.components.settings.plan import fingerprint


def outcome(registry: Registry, version: str, promoted: bool, stages: Mapping[str, str]) -> dict[str, Any]:
    state = registry.read()
    return release.last_decision(registry, version) | {
        "promoted": promoted,
        "production": state["production"],
        "test": state["models"][version]["test"],
        "stages": stages,
    }


def record(registry: Registry, version: str, params: Params) -> None:
    with changing_schedule_state(registry.workspace) as schedule:
        schedule["retrained"] = fingerprint(registry.workspace, params)
        schedule["made"] = {"model": version, "from": _pipeline_key(registry, version)}


def is_current(registry: Registry, params: Params) -> bool:
    """Whether the training data and the settings are those of the last retrain."""
    return bool(read_schedule_state(registry.workspace)["retrained"] == fingerprint(registry.workspace, params))


def unchanged_outcome(registry: Registry, params: Params) -> dict[str, Any] | None:
    """None if a retrain would run a stage, ask the gate, promote or write a report."""
    workspace, made = registry.workspace, read_schedule_state(registry.workspace).get("made")
    if not made or made["from"] != _pipeline_key(registry, version := made["model"]):
        return None
    if release.needs_decision(registry, version, params) or release.is_due(registry, version):
        return None
    if not (registry.report(version).exists() and is_current(registry, params) and pipeline.is_up_to_date(workspace)):
        return None
    return outcome(registry, version, False, dict.fromkeys(pipeline.read_graph(workspace), "skipped"))


def _pipeline_key(registry: Registry, version: str) -> str | None:
    """A plain `dvc repro`, a pull or a loss may have changed either since."""
    model, lock = registry.read()["models"].get(version), registry.workspace.root / "dvc.lock"
    return digest(model["contents"], file_hash(lock)) if model and not model.get("lost") and lock.exists() else None
