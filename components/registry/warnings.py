"""What needs attention in a workspace's registry, for `status` and the console alike."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from reelgate.components.common.errors import LostError, ReelgateError, count, some
from reelgate.components.data.erasure import unreached
from reelgate.components.data.store import Store
from reelgate.components.data.takedowns import Takedowns
from reelgate.components.registry.history import in_words, last_release
from reelgate.components.registry.lineage import changes_since
from reelgate.components.registry.publisher import NOT_PUBLISHER, publishes
from reelgate.components.registry.registry import Registry, State
from reelgate.components.registry.remote_copy import place_of, read_index


class Concern(NamedTuple):
    kind: str
    message: str


def in_history(state: State) -> Iterator[Concern]:
    """An override, production's regressions and drift, and a failure that nothing has followed."""
    if (release := last_release(state["history"])) and release.get("forced"):
        yield Concern("override", f"{release['by']} overrode the gate for {release['model']}: {release['reason']}")
    latest: dict[str | None, dict[str, Any]] = {}
    for event in state["history"]:
        if event["model"] == state["production"] and event["event"] in ("evaluation", "regression", "drift"):
            latest[event.get("dataset")] = event
    alerts = [event for event in latest.values() if event["event"] == "regression" or event.get("measures")]
    for event in alerts + [event for event in state["history"][-1:] if event["event"] == "failure"]:
        yield Concern(event["event"], f"{event['time'][:10]}: {in_words(event)}")


def in_files(registry: Registry, version: str) -> Iterator[Concern]:
    """Damage to a model, and changes to the videos that it was made from."""
    try:
        registry.checked(version)
        changes = changes_since(registry, version)
    except LostError:  # `in_store` tells of it
        return
    except ReelgateError as error:
        yield Concern("damaged", str(error))
        return
    if changes.purged:
        yield Concern("purged", f"{version} was made from {count(len(changes.purged), 'video')} since purged. Retrain.")
    if paths := changes.relabelled:
        made_from = f"{version} was made from {count(len(paths), 'video')}"
        yield Concern("relabelled", f"{made_from} since relabelled: {some(paths)}. Retrain.")


def missing(registry: Registry, state: State) -> str:
    """What is plainly gone. `doctor` reads the files too."""
    workspace, gone = registry.workspace, []
    if models := [v for v, model in state["models"].items() if not (model.get("lost") or registry.folder(v).exists())]:
        gone.append(f"the files of {some(models, 8)}")
    try:
        (store := Store(workspace)).manifests()
        if (
            videos := {v.id for v in store.current() if not (v.problem or workspace.video(v.id).exists())}
            - Takedowns.of(workspace).ids
        ):
            gone.append(count(len(videos), "stored video"))
    except LostError:
        gone.append("the data")
    return " and ".join(gone)


def in_store(registry: Registry, state: State) -> Iterator[Concern]:
    if gone := missing(registry, state):
        yield Concern("lost", str(LostError(f"Missing from this workspace: {gone}")))
    for name in unreached(registry.workspace):
        yield Concern("unerased", f"Purged footage may still be in the remote '{name}'. Run 'reelgate push'.")


def in_remote(registry: Registry, production: str | None) -> Iterator[Concern]:
    """A published registry that cannot be reached, or that would have replicas serve another model."""
    try:
        if (place := place_of(registry.workspace)) and (read_index(place.hasty()) or {}).get(
            "production"
        ) != production:
            advice = "'reelgate push'" if publishes(registry.workspace) else f"'reelgate pull'. {NOT_PUBLISHER}"
            yield Concern("unpublished", f"The remote names another production model. Run {advice.rstrip('.')}.")
    except ReelgateError as error:
        yield Concern("remote", str(error))


def only_copy(registry: Registry, production: str | None) -> Iterator[Concern]:
    """For whoever runs the workspace, so not in the console."""
    if production and registry.folder(production).exists():
        place = place_of(registry.workspace)
        if not place or production not in (read_index(place.hasty()) or {}).get("models", ()):
            advice = "Run 'reelgate push'" if place else "Add an S3 or folder remote and run 'reelgate push'"
            yield Concern("only-copy", f"{production} is in production, and exists in this folder alone. {advice}.")


def concerns(registry: Registry, state: State) -> list[Concern]:
    live = state["production"]
    files = in_files(registry, live) if live else ()
    return [*in_store(registry, state), *in_history(state), *files, *in_remote(registry, live)]
