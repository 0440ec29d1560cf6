"""Each running service writes a heartbeat that says what it serves, for `reelgate status`."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reelgate.components.common.files import write_json
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir

FOLDER = "services"
INTERVAL_SECONDS, TIMEOUT_SECONDS = 15, 60


def heartbeat_file(home: WorkspaceDir, name: str) -> Path:
    return home.state / FOLDER / f"{name}.json"


def write_heartbeat(home: WorkspaceDir, place: Remote | None, status: Mapping[str, Any]) -> None:
    write_json(file := heartbeat_file(home, status["name"]), {**status, "seen": time.time()})
    if place:
        (place / FOLDER / file.name).store(file)


def remove_heartbeat(home: WorkspaceDir, place: Remote | None, name: str) -> None:
    heartbeat_file(home, name).unlink(missing_ok=True)
    if place:
        (place / FOLDER).delete([f"{name}.json"])


def live_services(workspace: WorkspaceDir, place: Remote | None = None) -> list[dict[str, Any]]:
    """Those of the workspace itself, or else the replicas of a published registry."""
    folder = (place or Remote(str(workspace.state))) / FOLDER
    heartbeats = [json.loads(data) for name in sorted(folder.names()) if (data := (folder / name).read())]
    return [heartbeat for heartbeat in heartbeats if time.time() - heartbeat["seen"] < TIMEOUT_SECONDS]
