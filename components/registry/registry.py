"""Model versions, which one is in production, and how it got there. Reading it needs no BentoML."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from reelgate.components.common.errors import LostError, ReelgateError, suggest
from reelgate.components.common.files import (
    digest,
    file_hash,
    now,
    read_cached,
    read_versioned,
    remove_partials,
    write_json,
)
from reelgate.components.common.lock import actor
from reelgate.components.common.origins import require_network
from reelgate.components.common.workspace import CARD, RECORDS, WEIGHTS, WorkspaceDir
from reelgate.components.registry.publisher import publishes

FORMAT = 2
MODEL_NAME = "detector"  # in BentoML's store, where version v3 is detector:v3
FIGURES, SCORES, REPORT = "metrics.json", "scores.csv", "report.html"  # in a model's folder
PROVENANCE, VIDEOS, RANKING = "provenance.json", "videos.csv", "ranking.json"
DECISION = "decision.json"  # in a decision's
CORE = (CARD, WEIGHTS, FIGURES, SCORES)  # versions with the same of these are one
GOING_LIVE = ("promote", "rollback")

State = dict[str, Any]


class Registry:
    def __init__(self, workspace: WorkspaceDir) -> None:
        self.workspace = workspace
        self.file = workspace.registry / "registry.json"
        # In git. It is read only where the file itself is gone, so that a checkout never changes what is live.
        self.mirror = workspace.records / "registry.json"

    def read(self) -> State:
        for file in (self.file, self.mirror):
            if file.exists():
                return current_format(read_versioned(file, FORMAT))
        return {"format": FORMAT, "production": None, "shadow": None, "models": {}, "history": []}

    @contextmanager
    def changing(self) -> Iterator[State]:
        """One file is replaced in one step, so a change is whole or has not happened."""
        with self.workspace.lock("registry"):
            state = self.read()
            yield state
            # A clone's changes would stand in the way of its next git pull.
            mirrored = publishes(self.workspace) or self.workspace.owns_repository()
            for file in (self.file, self.mirror) if mirrored else (self.file,):
                remove_partials(file)
                write_json(file, state)
            if mirrored:
                self.workspace.commit("History", RECORDS)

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
        return self.workspace.model(version)

    def checked(self, version: str) -> Path:
        """Its folder, once every file is seen to be as it was stored."""
        folder, model = self.folder(version), self.read()["models"][version]
        if model.get("lost"):
            raise ReelgateError(f"{version} was given up for lost. Use another model, or retrain.")
        if not folder.exists():
            raise LostError(f"The files of {version} are missing from {folder}")
        try:
            changed = [name for name, known in model["files"].items() if file_hash(folder / name) != known]
            if not model["files"] and contents_of(folder) != model["contents"]:
                changed = ["a file"]
        except FileNotFoundError as error:
            changed = [Path(error.filename).name]
        if changed:
            raise ReelgateError(
                f"{version} is damaged: {changed[0]} in {folder} is not as it was stored. "
                "Restore it from a backup or with 'reelgate recover', or use another model."
            )
        return folder

    def runnable(self, version: str) -> Path:
        """As `checked`, for whatever has to score new files with it."""
        require_network(version, self.read()["models"][version])
        return self.checked(version)

    def is_whole(self, version: str) -> bool:
        try:
            return bool(self.checked(version))
        except ReelgateError:
            return False

    def decision(self, name: str) -> Path:
        return self.workspace.registry / "decisions" / name

    def report(self, version: str) -> Path:
        return self.workspace.reports / version / "index.html"

    def face(self, version: str, content_id: str) -> Path:
        """Of a video that the version gets wrong."""
        return self.report(version).with_name("faces") / f"{content_id}.jpg"

    def made_from(self, *ids: str) -> list[str]:
        """The versions that were trained or validated on any of these videos."""
        cards = {version: read_cached(self.folder(version) / CARD) for version in self.read()["models"]}
        return [version for version, card in cards.items() if card and not set(ids).isdisjoint(card["seen"])]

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
