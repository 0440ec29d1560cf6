"""Each running service leaves word of what it serves, for `reelgate status`."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reelgate.components.common.files import write_json
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir

FOLDER = "services"
BEAT_SECONDS, SILENT_SECONDS = 15, 60


def beat_file(home: WorkspaceDir, name: str) -> Path:
    return home.state / FOLDER / f"{name}.json"


def beat(home: WorkspaceDir, place: Remote | None, report: Mapping[str, Any]) -> None:
    write_json(file := beat_file(home, report["name"]), {**report, "seen": time.time()})
    if place:
        (place / FOLDER / file.name).store(file)


def fall_silent(home: WorkspaceDir, place: Remote | None, name: str) -> None:
    beat_file(home, name).unlink(missing_ok=True)
    if place:
        (place / FOLDER).delete([f"{name}.json"])


def live_services(workspace: WorkspaceDir, place: Remote | None = None) -> list[dict[str, Any]]:
    """Those of the workspace itself, or else the replicas of a published registry."""
    folder = (place or Remote(str(workspace.state))) / FOLDER
    reports = [json.loads(data) for name in sorted(folder.names()) if (data := (folder / name).read())]
    return [report for report in reports if time.time() - report["seen"] < SILENT_SECONDS]
