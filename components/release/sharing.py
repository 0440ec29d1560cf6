"""The registry's copy in the DVC remote, for colleagues and for service replicas.

One workspace publishes. Its clones bear the same id, and only read.
"""

import json
import time
import uuid
from collections.abc import Iterable
from pathlib import Path

from reelgate.components.common.errors import ReelgateError, some
from reelgate.components.common.files import atomic, remove, write_text
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import Workspace
from reelgate.components.data.dvc import Dvc
from reelgate.components.release.registry import FORMAT, Registry, State, current_format

REGISTRIES = "reelgate/registries"  # a remote may serve several workspaces
INDEX = "registry.json"


def place_of(workspace: Workspace) -> Remote | None:
    """Where this workspace's registry is published, if it ever was."""
    name = workspace.facts().get("id")
    return remote / REGISTRIES / name if name and (remote := Dvc(workspace).remote()) else None


def find_place(remote: Remote) -> Remote:
    """From the address of a published registry, or of a DVC remote that has just one."""
    if (remote / INDEX).exists():
        return remote
    if len(names := sorted((remote / REGISTRIES).names())) == 1:
        return remote / REGISTRIES / names[0]
    if names:
        raise ReelgateError(f"{remote.url} has several registries. Add /{REGISTRIES}/ and one of: {some(names, 10)}.")
    raise ReelgateError(f"No registry has been published at {remote.url}. Run 'reelgate push' in the workspace.")


def publishes(workspace: Workspace) -> bool:
    return "id" not in workspace.facts() or _licence(workspace).exists()


def publish(registry: Registry, take_over: bool = False, hasty: bool = False) -> Remote | None:
    """The index goes last, so a reader never hears of a model that is not all there."""
    workspace = registry.workspace
    if not (take_over or publishes(workspace)) or not registry.file.exists() or not Dvc(workspace).remote():
        return None
    write_text(_licence(workspace), "This workspace publishes the registry. Its clones lack this file.\n")
    if "id" not in workspace.facts():
        workspace.mark(id=uuid.uuid4().hex[:12])
        workspace.commit("Publish the registry")
    place = place_of(workspace)
    assert place
    place = place.hasty() if hasty else place
    sent: set[str] = set()
    while True:  # again if the registry changed meanwhile, as by a rollback during a long upload
        theirs, ours = read_index(place), registry.read()
        if theirs == ours:
            return place
        if theirs and not _leads_to(theirs, ours):
            raise ReelgateError(
                f"The registry at {place.url} has changes that this one lacks, so nothing was published. "
                "'reelgate pull --force' takes that one, and sets this one aside."
            )
        there = _folders(registry, theirs) if theirs else {}
        for name, folder in _folders(registry, ours).items():
            for file in folder.glob("*") if name not in there and name not in sent else ():
                (place / name / file.name).store(file)
            sent.add(name)
        if registry.read() == ours:
            (place / INDEX).write(json.dumps(ours).encode())


def pull(registry: Registry, place: Remote, force: bool = False) -> None:
    if not (theirs := read_index(place)):
        return
    if not _leads_to(ours := registry.read(), theirs):
        if _leads_to(theirs, ours) and not force:
            return _mend(registry, place, theirs)
        if not force:
            raise ReelgateError(
                f"This workspace's registry has changes that the one at {place.url} lacks. "
                "With --force it is set aside in .reelgate, and that one is taken."
            )
        registry.workspace.registry.rename(registry.workspace.state / f"registry-{time.time_ns()}")
    _mend(registry, place, theirs)
    with registry.changing() as state:
        state |= theirs


def read_index(place: Remote) -> State | None:
    if (data := (place / INDEX).read()) is None:
        return None
    if (state := json.loads(data))["format"] > FORMAT:
        raise ReelgateError(f"The registry at {place.url} is from a later reelgate. Upgrade this one.")
    return current_format(state)


def fetch_models(registry: Registry, place: Remote, state: State, versions: Iterable[str]) -> None:
    for version in versions:
        _fetch(place / model_name(state, version), registry.folder(version))


def _mend(registry: Registry, place: Remote, theirs: State) -> None:
    """Fetch what is missing or damaged."""
    known = registry.read()["models"]
    fetch_models(registry, place, theirs, [v for v in theirs["models"] if v not in known or not _whole(registry, v)])
    for name, folder in _folders(registry, theirs).items():
        if not folder.exists():
            _fetch(place / name, folder)


def _whole(registry: Registry, version: str) -> bool:
    try:
        return bool(registry.checked(version))
    except ReelgateError:
        return False


def _fetch(source: Remote, target: Path) -> None:
    if not (names := source.names()):
        raise ReelgateError(f"{source.url} is missing. Restore it in the remote.")
    with atomic(target) as folder:
        for name in names:
            (source / name).fetch(folder / name)
        remove(target)


def _folders(registry: Registry, state: State) -> dict[str, Path]:
    """All that never changes, by its name in the remote."""
    decisions = {event["decision"] for event in state["history"] if event.get("decision")}
    models = {model_name(state, version): registry.folder(version) for version in state["models"]}
    return models | {f"decisions/{name}": registry.decision(name) for name in decisions}


def model_name(state: State, version: str) -> str:
    return f"models/{version}-{state['models'][version]['contents']}"


def _leads_to(earlier: State, later: State) -> bool:
    models = later["models"]
    return later["history"][: len(earlier["history"])] == earlier["history"] and all(
        name in models and model["contents"] == models[name]["contents"] for name, model in earlier["models"].items()
    )


def _licence(workspace: Workspace) -> Path:
    return workspace.registry / "PUBLISHER"
