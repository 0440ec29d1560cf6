"""The flows that run on a schedule."""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import Timeout
from prefect import flow

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.lock import ACTOR, actor, locked
from reelgate.components.common.progress import say
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.operations import heartbeat, notifications
from reelgate.components.operations.schedule_state import read_schedule_state
from reelgate.components.registry.registry import Registry, note
from reelgate.components.registry.remote_copy import publish
from reelgate.components.registry.takedown_records import REMIND, flag_production
from reelgate.components.settings.sections import read_settings
from reelgate.flows.watching import watch


def _crashed(_flow: Any, run: Any, state: Any) -> None:
    """Called by whoever started the run, which may be all that is left of it."""
    workspace = WorkspaceDir.open(Path(run.parameters["root"]))
    _record_failure(workspace, _flow.name.removeprefix("reelgate-scheduled-"), f"it was killed ({state.message})")
    notifications.deliver(workspace)


@flow(name="reelgate-scheduled-reevaluate", persist_result=False, on_crashed=[_crashed])
def reevaluate(root: str) -> None:
    with _job(root, "reevaluate") as workspace:
        if workspace:
            with locked(workspace, "the scheduled re-evaluation", wait=True):
                watch(workspace, read_settings(workspace))


@flow(name="reelgate-scheduled-retrain", persist_result=False, on_crashed=[_crashed])
def retrain(root: str) -> None:
    with _job(root, "retrain") as workspace:
        if workspace:
            with locked(workspace, "the scheduled retrain", wait=True):
                _retrain_if_changed(workspace)


@flow(name="reelgate-scheduled-monitor", persist_result=False, on_crashed=[_crashed])
def monitor(root: str) -> None:
    from reelgate.components.operations import drift_check

    with _job(root, "monitor") as workspace:
        if workspace:
            drift_check.monitor(workspace, read_settings(workspace))


JOBS = {"reevaluate": reevaluate, "retrain": retrain, "monitor": monitor}


def _retrain_if_changed(workspace: WorkspaceDir) -> None:
    from reelgate.components.operations.clean import clean
    from reelgate.components.settings.params import ParamsFile
    from reelgate.components.settings.plan import fingerprint
    from reelgate.flows import launch
    from reelgate.flows import retrain as retraining

    params = ParamsFile(workspace.params).params()
    watch(workspace, params)  # nothing is trained on before production was tried on it
    notifications.deliver(workspace)
    if fingerprint(workspace, params) == read_schedule_state(workspace)["retrained"]:
        return say("The training data, the settings and the code are as they were at the last retrain")
    launch.check(workspace, params)
    retraining.retrain(str(workspace.root))
    watch(workspace, params)
    clean(workspace, params.schedule.clean_after_days)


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
        try:
            yield workspace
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
