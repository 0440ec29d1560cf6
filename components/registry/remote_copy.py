"""The registry's copy in the DVC remote, for colleagues and for service replicas.

One workspace publishes. Its clones and copies bear the same id, and only read.
"""

import json
import time
import uuid
from collections.abc import Iterable
from pathlib import Path

from reelgate.components.common.errors import LostError, ReelgateError, some
from reelgate.components.common.files import atomic, remove
from reelgate.components.common.progress import say
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.dvc import Dvc
from reelgate.components.registry import publisher
from reelgate.components.registry.registry import FORMAT, Registry, State, current_format

REGISTRIES = "reelgate/registries"  # a remote may serve several workspaces
INDEX = "registry.json"


def place_of(workspace: WorkspaceDir) -> Remote | None:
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


def publish(registry: Registry, take_over: bool = False, hasty: bool = False) -> Remote | None:
    """The index goes last, so a reader never hears of a model that is not all there."""
    workspace = registry.workspace
    if (
        not (take_over or publisher.publishes(workspace))
        or not (registry.file.exists() or registry.mirror.exists())
        or not Dvc(workspace).remote()
    ):
        return None
    if "id" not in workspace.facts():
        publisher.claim(workspace)
        workspace.mark(id=uuid.uuid4().hex[:12])
        workspace.commit("Publish the registry")
    place = place_of(workspace)
    assert place
    place = place.hasty() if hasty else place
    sent: set[str] = set()
    while True:  # again if the registry changed meanwhile, as by a rollback during a long upload
        theirs, ours = read_index(place), registry.read()
        if theirs and not _leads_to(theirs, ours):
            raise ReelgateError(
                f"The registry at {place.url} has changes that this one lacks, so nothing was published. "
                "Fetch them with 'reelgate pull', with --force if this one has changes of its own."
            )
        _assert_right(workspace, place, take_over)
        if theirs == ours:
            return place
        there = _folders(registry, theirs) if theirs else {}
        for version, model in ours["models"].items():
            if model_name(ours, version) not in there and not (model.get("lost") or registry.folder(version).exists()):
                raise LostError(f"The files of {version} are missing, so nothing was published")
        for name, folder in _folders(registry, ours).items():
            for file in folder.glob("*") if name not in there and name not in sent else ():
                (place / name / file.name).store(file)
            sent.add(name)
        if registry.read() == ours:
            (place / INDEX).write(json.dumps(ours).encode())
            if any((theirs or {}).get(role) != ours[role] for role in ("production", "shadow")):
                shadow = f", with {ours['shadow']} in shadow" if ours["shadow"] else ""
                say(
                    f"Published at {place.url}: any replicas now serve {ours['production'] or 'nothing new'}{shadow}",
                    "bold",
                )


def _assert_right(workspace: WorkspaceDir, place: Remote, take_over: bool) -> None:
    workspace.registry.mkdir(exist_ok=True)
    holder = json.loads((place / publisher.FILE).read() or "{}")
    if holder and holder["workspace"] != publisher.identity(workspace) and not take_over:
        raise ReelgateError(
            f"The workspace at {holder['root']} has taken over {place.url}, so nothing was published. "
            "'reelgate push --take-over' takes it back."
        )
    publisher.claim(workspace)
    if holder.get("workspace") != publisher.identity(workspace):
        (place / publisher.FILE).store(workspace.registry / publisher.FILE)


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
        _set_aside(registry)
    _mend(registry, place, theirs)
    with registry.changing() as state:
        state |= theirs


def _set_aside(registry: Registry) -> None:
    """The folder itself stays, and with it the right to publish."""
    (aside := registry.workspace.state / f"registry-{time.time_ns()}").mkdir()
    for item in registry.workspace.registry.glob("*"):
        if item.name != publisher.FILE:
            item.rename(aside / item.name)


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
    stored = (version for version, model in theirs["models"].items() if not model.get("lost"))
    fetch_models(registry, place, theirs, [v for v in stored if v not in known or not registry.is_whole(v)])
    for name, folder in _folders(registry, theirs).items():
        if not folder.exists() and (place / name).names():  # a decision may have been lost before it was published
            _fetch(place / name, folder)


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
