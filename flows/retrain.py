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
from reelgate.components.common.workspace import Workspace
from reelgate.components.data.dvc import Dvc
from reelgate.components.release import releasing
from reelgate.components.release.gate import GateSettings
from reelgate.components.release.registry import Registry
from reelgate.flows.params import ParamsFile
from reelgate.flows.plan import is_current, make_plan
from reelgate.flows.scaffold import link_code


class StageRefusedError(ReelgateError):
    """A stage said what is wrong, so a second try would end the same way."""


@flow(name="reelgate-retrain", persist_result=False)
def retrain(root: str) -> dict[str, Any]:
    workspace = Workspace.open(Path(root))
    params = ParamsFile(workspace.params).params()
    link_code(workspace)
    # DVC cannot see a new GPU, or new weights in a trunk's folder.
    replan = not is_current(workspace, make_plan(params))
    stages = {
        name: run_stage.with_options(name=name)(root, name, description, force=replan and name == "plan")
        for name, description in read_graph(workspace).items()
    }
    result = release(root, params.gate)
    push(root)
    return result | {"stages": stages}


def read_graph(workspace: Workspace) -> dict[str, str]:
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
            output = Dvc(Workspace(Path(root))).run(*command, meanwhile=relay, **{progress.RELAY: events.name})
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
def release(root: str, settings: GateSettings) -> dict[str, Any]:
    workspace = Workspace(Path(root))
    registry = Registry(workspace)
    evidence = [workspace.pipeline / name for name in (releasing.FIGURES, releasing.SCORES, releasing.REPORT)]
    version = releasing.register(registry, workspace.pipeline / "model", evidence)
    before = registry.read()
    earlier = before["models"][version]["gate"]
    promoted = False
    # A model goes before the same gate once, so a rerun never undoes a person's choice of another.
    if not earlier or earlier["settings"] != settings.model_dump():
        decision = releasing.judge(registry, version, settings)
        if promoted := decision.outcome == "pass" and before["production"] != version:
            registry.promote(version, decision.outcome, decision.reason, forced=False)
    releasing.publish_report(registry, version)
    state = registry.read()
    model = state["models"][version]
    return {
        "model": version,
        "gate": model["gate"]["outcome"],
        "reason": model["gate"]["reason"],
        "promoted": promoted,
        "production": state["production"],
        "test": model["test"],
        "report": str(registry.report(version)),
    }


@task(cache_policy=NO_CACHE, retries=2, retry_delay_seconds=2)
def push(root: str) -> None:
    if (dvc := Dvc(Workspace(Path(root)))).has_remote():
        progress.say("Push to the DVC remote", "bold")
        dvc.run("push")
