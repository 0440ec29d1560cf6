"""Signs of life from the scheduler and its jobs, for `status` and for a monitor outside."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import httpx
from cronsim import CronSim
from filelock import Timeout

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import now, read_cached, write_json
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.settings.sections import ScheduleSettings, read_settings

ADDRESS = "REELGATE_HEARTBEAT_URL"  # for an address that is a secret
FORMAT = 1
JOBS = ("reevaluate", "retrain", "monitor")
BEAT_SECONDS = 60
SILENT, LATE = timedelta(seconds=3 * BEAT_SECONDS), timedelta(minutes=15)


def register(workspace: WorkspaceDir, settings: ScheduleSettings) -> dict[str, Any]:
    """Note from when on which jobs are due."""
    record = {"format": FORMAT, "root": str(workspace.root), "since": now(), "seen": now(), "stopped": False}
    record |= settings.model_dump(include={"timezone", "work_pool", *JOBS})
    write_json(_file(workspace, "scheduler"), record)
    return record


@contextmanager
def beating(workspace: WorkspaceDir, settings: ScheduleSettings) -> Iterator[None]:
    record, ended = register(workspace, settings), threading.Event()

    def beat() -> None:
        while True:
            with suppress(OSError):  # a full disk shows as silence
                write_json(_file(workspace, "scheduler"), record | {"seen": now()})
                _ping(workspace)
            if ended.wait(BEAT_SECONDS):
                return

    (thread := threading.Thread(target=beat, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
    write_json(_file(workspace, "scheduler"), record | {"seen": now(), "stopped": True})  # not after an error


def job_began(workspace: WorkspaceDir, job: str) -> None:
    write_json(_file(workspace, job), {"format": FORMAT, "began": now()})
    _ping(workspace)


def health(workspace: WorkspaceDir) -> dict[str, Any] | None:
    """None if nothing was ever scheduled from this folder."""
    if not (record := read_cached(_file(workspace, "scheduler"))) or record["root"] != str(workspace.root):
        return None
    seen, problems = record["seen"], []
    if not record["stopped"]:
        silent = not is_running(workspace) or datetime.now(UTC) - datetime.fromisoformat(seen) > SILENT
        if silent and not record["work_pool"]:
            problems.append(f"The scheduler has not been heard from since {seen}. Start 'reelgate schedule' again.")
        else:
            problems += _overdue(workspace, record)
    return {
        "alive": not (problems or record["stopped"]),
        "seen": seen,
        "stopped": record["stopped"],
        "problems": problems,
    }


def is_running(workspace: WorkspaceDir) -> bool:
    try:
        with workspace.lock("scheduler").acquire(timeout=0):
            return False
    except Timeout:
        return True


def _overdue(workspace: WorkspaceDir, record: dict[str, Any]) -> Iterator[str]:
    """The only sign that Prefect's server or a pool's workers have died."""
    for job in filter(record.get, JOBS):
        last = max(record["since"], (read_cached(_file(workspace, job)) or {}).get("began", ""))
        due = next(CronSim(record[job], datetime.fromisoformat(last).astimezone(ZoneInfo(record["timezone"]))), None)
        if due and datetime.now(UTC) - due > LATE:
            yield f"The job {job} was due at {due.isoformat()}, and has not begun. Check Prefect and its workers."


def _ping(workspace: WorkspaceDir) -> None:
    """Only while all is well, so that the monitor's alarm goes off for anything else."""
    with suppress(ReelgateError, httpx.HTTPError, httpx.InvalidURL):
        url = os.environ.get(ADDRESS) or read_settings(workspace).schedule.heartbeat_url
        if url and not (health(workspace) or {}).get("problems"):
            httpx.get(str(url), timeout=10)


def _file(workspace: WorkspaceDir, name: str) -> Path:
    return workspace.state / "heartbeat" / f"{name}.json"
