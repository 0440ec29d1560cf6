"""The retraining flow: a Prefect task for each stage of dvc.yaml, then the side effects."""

import json
import os
import tempfile
import time
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from ruamel.yaml import YAML

from reelgate.components.common import progress
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.dvc import Dvc
from reelgate.components.gate.measurements import judge
from reelgate.components.gate.promotion import gate_lock, lapse, promote
from reelgate.components.gate.signoff import sign_off
from reelgate.components.operations import notifications
from reelgate.components.operations.scaffold import link_code
from reelgate.components.operations.schedule_state import changing_schedule_state
from reelgate.components.operations.takedown import push_data
from reelgate.components.registry.new_version import register
from reelgate.components.registry.publisher import NOT_PUBLISHER, publishes
from reelgate.components.registry.registry import Registry, once_live
from reelgate.components.registry.remote_copy import publish
from reelgate.components.reports.model_report import publish_report
from reelgate.components.settings.params import Params, ParamsFile
from reelgate.components.settings.plan import fingerprint, is_current, make_plan


class StageRefusedError(ReelgateError):
    """A stage said what is wrong, so a second try would end the same way."""


@flow(name="reelgate-retrain", persist_result=False)
def retrain(root: str) -> dict[str, Any]:
    workspace = WorkspaceDir.open(Path(root))
    params = ParamsFile(workspace.params).params()
    link_code(workspace)
    # DVC cannot see a new GPU, or new weights in a trunk's folder.
    replan = not is_current(workspace, make_plan(params))
    notifications.subscribe(workspace)
    stages = {
        name: run_stage.with_options(name=name)(root, name, description, force=replan and name == "plan")
        for name, description in read_graph(workspace).items()
    }
    while (result := release(workspace, params)).pop("lapsed"):
        pass
    notifications.deliver(workspace)
    push(workspace)
    with changing_schedule_state(workspace) as schedule:
        schedule["retrained"] = fingerprint(workspace, params)
    return result | {"stages": stages}


def read_graph(workspace: WorkspaceDir) -> dict[str, str]:
    """Each stage's description, in an order that respects their dependencies."""
    stages = YAML(typ="safe").load(workspace.graph)["stages"]
    makers = {
        Path(out if isinstance(out, str) else next(iter(out))): name
        for name, stage in stages.items()
        for out in [*stage.get("outs", []), *stage.get("metrics", [])]
    }
    needs = {
        name: [
            maker for out, maker in makers.items() if any(Path(d).is_relative_to(out) for d in stage.get("deps", []))
        ]
        for name, stage in stages.items()
    }
    return {name: stages[name].get("desc", name) for name in TopologicalSorter(needs).static_order()}


def _worth_retrying(_task: Any, _run: Any, state: Any) -> bool:
    return not isinstance(state.data, StageRefusedError)


# DVC decides what is up to date. Prefect's cache does not look into files.
@task(cache_policy=NO_CACHE, retries=1, retry_condition_fn=_worth_retrying)
def run_stage(root: str, name: str, description: str, force: bool) -> str:
    errors, started = [], time.monotonic()
    with tempfile.NamedTemporaryFile("rb") as events:

        def relay() -> None:
            for line in events:
                if not line.endswith(b"\n"):  # still being written
                    events.seek(-len(line), os.SEEK_CUR)
                    return
                if (event := json.loads(line)).get("error"):
                    errors.append(event["say"])
                else:
                    progress.show(event)

        progress.say(description, "bold")
        command = ["repro", "--single-item", name, *(["--force"] if force else [])]
        try:
            output = Dvc(WorkspaceDir(Path(root))).run(*command, meanwhile=relay, **{progress.RELAY: events.name})
        except ReelgateError:
            if errors:
                raise StageRefusedError(errors[0]) from None
            raise
        finally:
            progress.clear()
    ran = f"Running stage '{name}'" in output
    progress.say(f"  done in {time.monotonic() - started:.0f} s" if ran else "  up to date", "dim")
    return "ran" if ran else "skipped"


@task(cache_policy=NO_CACHE)
def release(workspace: WorkspaceDir, params: Params) -> dict[str, Any]:
    registry, policy = Registry(workspace), params.policy
    shaping = {"seed", "detectors", "settings", "dataset_weights", "audit", "operating_point"}
    chosen = params.model_dump(mode="json", include=shaping)
    sweep = params.sweep.model_dump(exclude={"address"})
    version = register(registry, chosen | {"preset": params.resolved_preset, "sweep": sweep})
    with gate_lock(registry):
        state = registry.read()
        # Only a person brings back a model that has been live, so a rerun never undoes a rollback or their choice.
        known, gate = version in once_live(state), state["models"][version]["gate"]
        if not gate or (gate["settings"] != policy.model_dump() if known else lapse(registry, state, version, policy)):
            progress.say("Put the model before the gate", "bold")
            gate = judge(registry, version, policy, ClipCache(workspace, params.sweep))
        lapsed = not known and lapse(registry, registry.read(), version, policy)  # as by a rollback meanwhile
        promoted = gate["outcome"] == "pass" and not known and not lapsed and bool(promote(registry, version, policy))
    publish_report(registry, version, params.operating_point)
    state = registry.read()
    return {
        "model": version,
        "gate": gate["outcome"],
        "reason": gate["reason"],
        "rules": gate["rules"],
        "more_videos": gate["more"],
        "summary": sign_off(state, version),
        "promoted": promoted,
        "production": state["production"],
        "test": state["models"][version]["test"],
        "report": str(registry.report(version)),
        "lapsed": bool(lapsed),
    }


@task(cache_policy=NO_CACHE, retries=4, retry_delay_seconds=[2, 10, 30, 60])
def push(workspace: WorkspaceDir) -> None:
    workspace.commit("Retrain")
    if Dvc(workspace).has_remote():
        progress.say("Push to the DVC remote", "bold")
        if not publish(Registry(workspace)) and not publishes(workspace):
            progress.say(NOT_PUBLISHER, "yellow")
        push_data(workspace)
