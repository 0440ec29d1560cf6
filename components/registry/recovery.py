"""Notice what a workspace has lost, bring back what a cache, a remote or the originals still have, or go on without."""

from contextlib import suppress
from dataclasses import dataclass, field

from reelgate.components.common.errors import LostError, ReelgateError, count, some
from reelgate.components.common.progress import say
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.erasure import secure
from reelgate.components.data.integrity import restore_lists
from reelgate.components.data.store import Store
from reelgate.components.registry import remote_copy
from reelgate.components.registry.registry import Registry, note
from reelgate.components.registry.takedown_records import exchange_takedowns


@dataclass(frozen=True)
class Losses:
    lists: bool = False  # the manifest, or the data's versions
    videos: dict[str, str] = field(default_factory=dict)  # ids, and where each was added from
    models: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.lists or self.videos or self.models)

    def __str__(self) -> str:
        parts = {
            "the data's manifest or versions": self.lists,
            f"{count(len(self.videos), 'stored video')} ({some(sorted(self.videos.values()))})": self.videos,
            f"{count(len(self.models), 'model')} ({some(self.models, 8)})": self.models,
        }
        return "; ".join(words for words, present in parts.items() if present)


def losses(registry: Registry) -> Losses:
    """It reads every model, and every video that has changed since it was last read."""
    store, state = Store(registry.workspace), registry.read()
    models = [name for name, model in state["models"].items() if not model.get("lost") and not registry.is_whole(name)]
    try:
        held = store.held()
    except LostError:
        return Losses(True, {}, models)
    return Losses(False, {content_id: held[content_id] for content_id in store.files.faulty(held)}, models)


def recover(registry: Registry) -> Losses:
    """Call it with the workspace locked. Returns what is still missing. A remote that is down is an error."""
    workspace, store = registry.workspace, Store(registry.workspace)
    if place := remote_copy.place_of(workspace):
        exchange_takedowns(workspace, place.hasty(), send=False)
        remote_copy.pull(registry, place.hasty())
    left = _restore_data(registry)
    if (left.lists or left.videos) and (dvc := Dvc(workspace)).has_remote():
        say("Fetching from the remote")
        dvc.fetch()
        left = _restore_data(registry)
    if not (left.lists or left.videos):
        secure(store)
    if registry.mirror.exists() and not registry.file.exists():
        with registry.changing():
            pass
    return left


def write_off(registry: Registry, lost: Losses) -> None:
    """The history keeps all that it knew of them."""
    words = f"Given up for lost: {lost}"
    if lost.lists or lost.videos:
        words += f". The data is at {Store(registry.workspace).write_off().name}"
    with registry.changing() as state:
        for version in lost.models:
            state["models"][version]["lost"] = True
        live = state["production"] if state["production"] in lost.models else None
        state |= {role: None for role in ("production", "shadow") if state[role] in lost.models}
        note(state, "loss", live, words)


def _restore_data(registry: Registry) -> Losses:
    restore_lists(registry.workspace)
    with suppress(ReelgateError):
        if videos := losses(registry).videos:
            Store(registry.workspace).files.restore(videos, search=True)
    return losses(registry)
