"""Register the scheduled flows as Prefect deployments, and run them."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from typing import Any

from cronsim import CronSim, CronSimError
from filelock import Timeout

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest, write_text
from reelgate.components.common.process_guard import guard
from reelgate.components.common.progress import say
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.operations import heartbeat, notifications, prefect_server
from reelgate.components.operations.inbox import inbox_of
from reelgate.components.registry.history import in_words
from reelgate.components.registry.registry import Registry
from reelgate.components.settings.sections import ScheduleSettings, read_settings

POLL_SECONDS = 5


def run_now(workspace: WorkspaceDir, job: str) -> None:
    guard()
    prefect_server.require_server()
    prefect_server.prepare_run(workspace)
    from reelgate.flows.jobs import JOBS

    with _telling(workspace):
        JOBS[job](str(workspace.root))


def schedule(workspace: WorkspaceDir, port: int) -> None:
    """Until it is stopped. With a work pool it only registers, and the pool's workers run the flows."""
    settings, configured = read_settings(workspace).schedule, prefect_server.ADDRESS in os.environ
    if settings.work_pool and not configured:
        raise ReelgateError(f"schedule.work_pool needs a Prefect server. Set {prefect_server.ADDRESS}.")
    _check_times(settings)
    if not (inbox := inbox_of(workspace, settings)).exists():
        write_text(inbox / ".gitignore", "*\n")
    notifications.subscribe(workspace)
    guard()
    with ExitStack() as stack:
        try:
            stack.enter_context(workspace.lock("scheduler").acquire(timeout=1))
        except Timeout:
            raise ReelgateError(f"'reelgate schedule' is already running in {workspace.root}. Stop that one.") from None
        if configured:
            prefect_server.configure(workspace)
            prefect_server.require_server()
        else:
            url = stack.enter_context(prefect_server.own_server(workspace, port))
            say(f"Prefect is at {url}; its password is in {prefect_server.password_file(workspace)}")
        deployments = _deployments(workspace, settings)
        _register(deployments, settings)
        for job in deployments:
            say(f"{job}: {f'{cron} ({settings.timezone})' if (cron := getattr(settings, job)) else 'off'}")
        if settings.work_pool:
            heartbeat.register(workspace, settings)
            return say(f"Registered for the workers of the pool '{settings.work_pool}', watching {inbox}", "bold")
        from prefect import serve

        say(f"Watching {inbox}. Stop with Ctrl-C", "bold")
        with _telling(workspace), heartbeat.beating(workspace, settings), suppress(KeyboardInterrupt):
            serve(*deployments.values(), print_starting_message=False, query_seconds=POLL_SECONDS)


def _check_times(settings: ScheduleSettings) -> None:
    for job in heartbeat.JOBS:
        try:
            if cron := getattr(settings, job):
                CronSim(cron, datetime.now())
        except CronSimError as error:
            raise ReelgateError(
                f"params.yaml: schedule.{job}: '{cron}' is not a cron time ({str(error).lower()}). "
                "Write minute, hour, day, month and weekday, as in '30 2 * * 1', or off."
            ) from None


def _deployments(workspace: WorkspaceDir, settings: ScheduleSettings) -> dict[str, Any]:
    from prefect.schedules import Cron
    from prefect.types.entrypoint import EntrypointType

    from reelgate.flows.jobs import JOBS

    name = re.sub(r"[^\w.-]+", "-", f"{workspace.root.name}-{digest(str(workspace.root))[:6]}")
    return {
        job: flow.to_deployment(
            name,
            schedules=[Cron(cron, timezone=settings.timezone)] if (cron := getattr(settings, job)) else [],
            parameters={"root": str(workspace.root)},
            work_pool_name=settings.work_pool,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for job, flow in JOBS.items()
    }


def _register(deployments: dict[str, Any], settings: ScheduleSettings) -> None:
    try:
        for deployment in deployments.values():
            deployment.apply()
    except Exception as error:  # Prefect wraps some of its client's errors, and not others
        pool = f", and that the work pool '{settings.work_pool}' exists" if settings.work_pool else ""
        raise ReelgateError(
            f"Prefect refused the deployments: {str(error) or type(error).__name__}\n"
            f"Check PREFECT_API_AUTH_STRING{pool}."
        ) from error


@contextmanager
def _telling(workspace: WorkspaceDir) -> Iterator[None]:
    """Show what the history gains meanwhile."""
    registry, ended = Registry(workspace), threading.Event()

    def tell(shown: int) -> None:
        while True:
            last = ended.wait(1)
            for event in (history := registry.read()["history"])[shown:]:
                say(f"{event['time']} {in_words(event)}")
            shown = len(history)
            if last:
                return

    (thread := threading.Thread(target=tell, args=[len(registry.read()["history"])], daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
