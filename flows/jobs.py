"""The flows that run on a schedule."""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import Timeout
from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.lock import ACTOR, actor, locked
from reelgate.components.common.progress import say
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.operations import heartbeat, notifications, reevaluation
from reelgate.components.registry.registry import Registry, note
from reelgate.components.registry.remote_copy import publish
from reelgate.components.registry.takedown_records import REMIND, flag_production
from reelgate.components.settings.sections import read_settings
from reelgate.flows import artifacts


def _crashed(_flow: Any, run: Any, state: Any) -> None:
    """Called by whoever started the run, which may be all that is left of it."""
    workspace = WorkspaceDir.open(Path(run.parameters["root"]))
    _record_failure(workspace, _flow.name.removeprefix("reelgate-scheduled-"), f"it was killed ({state.message})")
    notifications.deliver(workspace)


take_in_arrivals = task(cache_policy=NO_CACHE)(reevaluation.take_in_arrivals)
evaluate_production = task(cache_policy=NO_CACHE)(reevaluation.evaluate_production)


@flow(name="reelgate-scheduled-reevaluate", persist_result=False, on_crashed=[_crashed])
def reevaluate(root: str) -> None:
    with _job(root, "reevaluate") as workspace:
        if not workspace:
            return
        with locked(workspace, "the scheduled re-evaluation", wait=True):
            settings = read_settings(workspace)
            take_in_arrivals(workspace, settings)
            evaluate_production(workspace, settings)


@flow(name="reelgate-scheduled-retrain", persist_result=False, on_crashed=[_crashed])
def retrain(root: str) -> None:
    # Here, since the hourly re-evaluation mostly needs no PyTorch.
    from reelgate.components.operations import last_retrain
    from reelgate.components.operations.clean import clean
    from reelgate.components.settings.params import ParamsFile
    from reelgate.flows import launch
    from reelgate.flows import retrain as retraining

    with _job(root, "retrain") as workspace:
        if not workspace:
            return
        with locked(workspace, "the scheduled retrain", wait=True):
            params = ParamsFile(workspace.params).params()
            take_in_arrivals(workspace, params)
            evaluate_production(workspace, params)
            notifications.deliver(workspace)
            if last_retrain.is_current(Registry(workspace), params):
                return say("The training data, the settings and the code are as they were at the last retrain")
            launch.check(workspace, params)
            retraining.retrain(root)
            take_in_arrivals(workspace, params)
            evaluate_production(workspace, params)
            clean(workspace, params.schedule.clean_after_days)


@flow(name="reelgate-scheduled-monitor", persist_result=False, on_crashed=[_crashed])
def monitor(root: str) -> None:
    from reelgate.components.operations import drift_check

    with _job(root, "monitor") as workspace:
        if workspace:
            artifacts.drift(drift_check.monitor(workspace, read_settings(workspace)))


JOBS = {"reevaluate": reevaluate, "retrain": retrain, "monitor": monitor}


@contextmanager
def _job(root: str, name: str) -> Iterator[WorkspaceDir | None]:
    """None if the same job is already at work or waiting, so that runs do not pile up behind a long one."""
    workspace = WorkspaceDir.open(Path(root))
    heartbeat.job_began(workspace, name)
    try:
        running = workspace.lock(name).acquire(timeout=0)
    except Timeout:
        yield None
        return
    os.environ.setdefault(ACTOR, f"the schedule ({actor()})")
    with running, chdir(workspace.root):
        notifications.subscribe(workspace)
        known = len(Registry(workspace).read()["history"])
        try:
            yield workspace
            artifacts.events(Registry(workspace).read()["history"][known:])
            publish(Registry(workspace))
        except Exception as error:
            cause = str(error) if isinstance(error, ReelgateError) else f"{type(error).__name__}: {error}"
            _record_failure(workspace, name, cause)
            raise
        finally:
            flag_production(Registry(workspace))
            notifications.deliver(workspace)


def _record_failure(workspace: WorkspaceDir, job: str, cause: str) -> None:
    reason = f"The scheduled {job} failed: {cause}"
    with Registry(workspace).changing() as state:
        told = [datetime.fromisoformat(event["time"]) for event in state["history"] if event["reason"] == reason]
        if not told or datetime.now(UTC) - told[-1] > REMIND:
            note(state, "failure", None, reason, job=job)
