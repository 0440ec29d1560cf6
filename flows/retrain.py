"""The retraining flow: the stages of dvc.yaml, then the gate, promotion and the reports."""

from pathlib import Path
from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.operations import last_retrain, notifications, pipeline, release, sync, tracking
from reelgate.components.operations.scaffold import link_code
from reelgate.components.registry.new_version import register
from reelgate.components.registry.registry import Registry
from reelgate.components.reports.model_report import publish_report
from reelgate.components.settings.params import Params, ParamsFile
from reelgate.components.settings.plan import cached_plan, is_current
from reelgate.flows import artifacts

RECORDED = {"seed", "detectors", "settings", "dataset_weights", "audit", "operating_point"}  # with each model


@flow(name="reelgate-retrain", persist_result=False)
def retrain(root: str) -> dict[str, Any]:
    workspace = WorkspaceDir.open(Path(root))
    registry, params = Registry(workspace), ParamsFile(workspace.params).params()
    link_code(workspace)
    notifications.subscribe(workspace)

    # plan, extract, validate, sweep, select, evaluate and report: see stages.py
    # DVC cannot see a new GPU, or new weights in a folder.
    replan = not is_current(workspace, cached_plan(workspace, params))
    stages = {
        name: run_stage.with_options(name=name)(workspace, name, description, force=replan and name == "plan")
        for name, description in pipeline.read_graph(workspace).items()
    }
    version = register_model(registry, params)
    promoted = gate_and_promote(registry, version, params)

    result = last_retrain.outcome(registry, version, promoted, stages)
    publish_reports(registry, result, params)
    notify(workspace)
    push(workspace)
    last_retrain.record(registry, version, params)
    return result


def _worth_retrying(_task: Any, _run: Any, state: Any) -> bool:
    return not isinstance(state.data, pipeline.StageRefusedError)


# DVC decides what is up to date. Prefect's cache does not look into files.
run_stage = task(cache_policy=NO_CACHE, retries=1, retry_condition_fn=_worth_retrying)(pipeline.run_stage)
gate_and_promote = task(name="gate_and_promote", cache_policy=NO_CACHE)(release.promote_if_it_passes)
notify = task(name="notify", cache_policy=NO_CACHE)(notifications.deliver)
push = task(name="push", cache_policy=NO_CACHE, retries=4, retry_delay_seconds=[2, 10, 30, 60])(sync.push_retrain)


@task(cache_policy=NO_CACHE)
def register_model(registry: Registry, params: Params) -> str:
    settings = params.model_dump(mode="json", include=RECORDED)
    sweep = params.sweep.model_dump(exclude={"address"})
    return register(registry, settings | {"preset": params.resolved_preset, "sweep": sweep})


@task(cache_policy=NO_CACHE)
def publish_reports(registry: Registry, result: dict[str, Any], params: Params) -> None:
    publish_report(registry, result["model"], params.operating_point)
    artifacts.retrain(registry, result, params.notify)
    tracking.log_retrain(registry, result)
