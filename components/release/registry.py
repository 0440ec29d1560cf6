"""Model versions, which one is in production, and how it got there. Reading it needs no BentoML."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from reelgate.components.common.errors import ReelgateError, suggest
from reelgate.components.common.files import digest, file_hash, now, read_json, read_versioned, write_json
from reelgate.components.common.lock import actor
from reelgate.components.common.workspace import CARD, WEIGHTS, Workspace

FORMAT = 2
MODEL_NAME = "detector"  # in BentoML's store, where version v3 is detector:v3
FIGURES, SCORES, REPORT = "metrics.json", "scores.csv", "report.html"  # in a model's folder
PROVENANCE, VIDEOS, RANKING = "provenance.json", "videos.csv", "ranking.json"
DECISION = "decision.json"  # in a decision's
CORE = (CARD, WEIGHTS, FIGURES, SCORES)  # versions with the same of these are one
GOING_LIVE = ("promote", "rollback")

State = dict[str, Any]


class Registry:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.file = workspace.registry / "registry.json"

    def read(self) -> State:
        if not self.file.exists():
            return {"format": FORMAT, "production": None, "shadow": None, "models": {}, "history": []}
        return current_format(read_versioned(self.file, FORMAT))

    @contextmanager
    def changing(self) -> Iterator[State]:
        """One file is replaced in one step, so a change is whole or has not happened."""
        with FileLock(self.workspace.state / "registry.lock"):
            state = self.read()
            yield state
            write_json(self.file, state)

    def record(self, event: str, model: str | None, reason: str, **details: Any) -> None:
        with self.changing() as state:
            note(state, event, model, reason, **details)

    def resolve(self, name: str) -> str:
        """The version that `production`, `latest` or a version's own name stands for."""
        state = self.read()
        if not state["models"]:
            fetch = ", or fetch the team's with 'reelgate pull'" * ("id" in self.workspace.facts())
            raise ReelgateError(f"There is no model yet. Train one with 'reelgate retrain'{fetch}.")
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

    def checked(self, version: str) -> Path:
        """Its folder, once every file is seen to be as it was stored."""
        folder, model = self.folder(version), self.read()["models"][version]
        try:
            changed = [name for name, known in model["files"].items() if file_hash(folder / name) != known]
            if not model["files"] and contents_of(folder) != model["contents"]:
                changed = ["a file"]
        except FileNotFoundError as error:
            changed = [Path(error.filename).name]
        if changed:
            raise ReelgateError(
                f"{version} is damaged: {changed[0]} in {folder} is not as it was stored. "
                "Restore it from a backup or with 'reelgate pull', or use another model."
            )
        return folder

    def decision(self, name: str) -> Path:
        return self.workspace.registry / "decisions" / name

    def report(self, version: str) -> Path:
        return self.workspace.reports / version / "index.html"

    def face(self, version: str, content_id: str) -> Path:
        """Of a video that the version gets wrong."""
        return self.report(version).with_name("faces") / f"{content_id}.jpg"

    def made_from(self, content_id: str) -> list[str]:
        """The versions that were trained or validated on a video."""
        return [v for v in self.read()["models"] if content_id in read_json(self.folder(v) / CARD)["seen"]]

    def withdrawn_as(self, version: str) -> str | None:
        return withdrawn_as(self.read(), version)


def withdrawn_as(state: State, version: str) -> str | None:
    """More test data gives the same model a new version, which must not slip back in."""
    models = state["models"]
    same = (name for name, model in models.items() if model["bundle"] == models[version]["bundle"])
    return next((name for name in same if models[name]["withdrawn"]), None)


def contents_of(folder: Path) -> str:
    return digest([file_hash(folder / name) for name in CORE])


def note(state: State, event: str, model: str | None, reason: str, **details: Any) -> None:
    """The history only ever grows."""
    state["history"].append({"time": now(), "event": event, "model": model, "by": actor(), "reason": reason, **details})


def once_live(state: State) -> list[str]:
    """In the order in which they went live, with repeats."""
    return [event["model"] for event in state["history"] if event["event"] in GOING_LIVE]


def current_format(state: State) -> State:
    """Format 1 has one hash for each model, no rules in its decisions, and does not say who acted."""
    if state["format"] == 1:
        for model in state["models"].values():
            model |= {"files": {}, "bundle": model["contents"], "withdrawn": False}
            if model["gate"]:
                model["gate"] |= {"rules": [], "more": None, "against": None, "data": None, "decision": None}
        state |= {"format": FORMAT, "shadow": None, "history": [e | {"by": "unknown"} for e in state["history"]]}
    return state
