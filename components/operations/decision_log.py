"""The log of the service's decisions: a file of JSON lines for each hour and service. It holds no footage."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from reelgate.components.common.files import now, write_text
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir

FORMAT = 1
FOLDER = "decisions"
SHARED = "traffic"  # beside a published registry
MOST_COMPARED = 20_000  # the newest decisions, which is far more than a test for drift needs


class DecisionLog:
    def __init__(self, home: WorkspaceDir, name: str) -> None:
        self._home, self._name, self._lock = home, name, threading.Lock()
        self._unsent: set[Path] = set()

    def write(self, kind: str, entry: Mapping[str, Any]) -> None:
        line = json.dumps({"format": FORMAT, "kind": kind, "time": (time := now()), **entry}, allow_nan=False)
        file = self._home.traffic / FOLDER / f"{time[:13]}-{self._name}.jsonl"
        with self._lock:
            if not file.exists():
                write_text(self._home.traffic / ".gitignore", "*\n")
                file.parent.mkdir(exist_ok=True)
            with file.open("a") as log:
                log.write(line + "\n")
            self._unsent.add(file)

    def send(self, place: Remote) -> None:
        for file in list(self._unsent):
            with self._lock:
                data = file.read_bytes()
            (place / SHARED / file.name).write(data)
            with self._lock:
                if file.stat().st_size == len(data):
                    self._unsent.remove(file)

    def expire(self, days: int, place: Remote | None) -> None:
        for folder in _folders(self._home, place):
            folder.delete(name for name in folder.names() if name < _hour(days))
        with self._lock:
            self._unsent = {file for file in self._unsent if file.exists()}


def recent_decisions(workspace: WorkspaceDir, place: Remote | None, model: str, days: int) -> list[dict[str, Any]]:
    """Of the workspace's own service and its replicas. A file that was sent again and again counts once."""

    def distinct() -> Iterator[dict[str, Any]]:
        seen = set()
        for entry in _entries(workspace, place, days):
            if (entry["kind"], entry["model"]) == ("decision", model) and entry["id"] not in seen:
                seen.add(entry["id"])
                yield entry

    return list(islice(distinct(), MOST_COMPARED))


def _entries(workspace: WorkspaceDir, place: Remote | None, days: int) -> Iterator[dict[str, Any]]:
    files = {name: folder / name for folder in _folders(workspace, place) for name in folder.names()}
    for name in sorted((name for name in files if name >= _hour(days)), reverse=True):
        for line in reversed((files[name].read() or b"").splitlines()):
            with suppress(ValueError):  # cut short by a crash or a full disk
                yield json.loads(line)


def _folders(home: WorkspaceDir, place: Remote | None) -> list[Remote]:
    return [Remote(str(home.traffic / FOLDER)), *([place / SHARED] if place else [])]


def _hour(days_ago: int) -> str:
    return f"{datetime.now(UTC) - timedelta(days=days_ago):%Y-%m-%dT%H}"
