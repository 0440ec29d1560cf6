"""Model versions, which one is in production, and how it got there. Reading it needs no BentoML."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from reelgate.components.common.errors import ReelgateError, suggest
from reelgate.components.common.files import now, read_json, read_versioned, write_json
from reelgate.components.common.workspace import CARD, Workspace

FORMAT = 1
MODEL_NAME = "detector"  # in BentoML's store, where version v3 is detector:v3


class Registry:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._file = workspace.registry / "registry.json"

    def read(self) -> dict[str, Any]:
        if not self._file.exists():
            return {"format": FORMAT, "production": None, "models": {}, "history": []}
        return read_versioned(self._file, FORMAT)

    @contextmanager
    def changing(self) -> Iterator[dict[str, Any]]:
        with FileLock(self.workspace.state / "registry.lock"):
            state = self.read()
            yield state
            write_json(self._file, state)

    def resolve(self, name: str) -> str:
        """The version that `production`, `latest` or a version's own name stands for."""
        state = self.read()
        if not state["models"]:
            raise ReelgateError("There is no model yet. Train one with 'reelgate retrain'.")
        known = {"production": state["production"], "latest": list(state["models"])[-1]}
        known |= {version: version for version in state["models"]}
        if name.lower() not in known:
            raise ReelgateError(f"There is no model '{name}'. {suggest(name, known)}")
        if not (version := known[name.lower()]):
            raise ReelgateError(
                "No model is in production. Promote one with 'reelgate promote latest'; 'reelgate models' lists them."
            )
        return version

    def folder(self, version: str) -> Path:
        return self.workspace.registry / "models" / MODEL_NAME / version

    def report(self, version: str) -> Path:
        return self.workspace.reports / version / "index.html"

    def made_from(self, content_id: str) -> list[str]:
        """The versions that were trained or validated on a video."""
        return [v for v in self.read()["models"] if content_id in read_json(self.folder(v) / CARD)["seen"]]

    def promote(self, version: str, gate: str, reason: str, forced: bool) -> None:
        with self.changing() as state:
            event = {"time": now(), "event": "promote", "model": version, "replaced": state["production"]}
            state["history"].append(event | {"gate": gate, "forced": forced, "reason": reason})
            state["production"] = version
