"""Which videos made which model, and what has become of them since."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from reelgate.components.common.files import file_hash, read_json
from reelgate.components.common.workspace import CARD
from reelgate.components.data.lookup import every_video, identify
from reelgate.components.data.manifest import Video, read_manifest
from reelgate.components.data.store import Store
from reelgate.components.data.takedowns import Takedowns
from reelgate.components.registry.registry import VIDEOS, Registry, once_live


@dataclass(frozen=True)
class Changes:
    purged: list[str]  # ids
    relabelled: list[str]  # paths


def videos_of(registry: Registry, version: str) -> list[Video]:
    """As they were labelled and split then. A version that was stored without its list has its data version's."""
    if (stored := registry.folder(version) / VIDEOS).exists():
        return read_manifest(stored)
    seen, data = set(read_json(registry.folder(version) / CARD)["seen"]), registry.read()["models"][version]["data"]
    then = read_manifest(registry.workspace.versions / f"{data}.csv")
    return [video for video in then if video.id in seen or (video.role, video.split) == ("train", "test")]


def changes_since(registry: Registry, version: str) -> Changes:
    """To the videos that it was trained or validated on."""
    store, seen = Store(registry.workspace), set(read_json(registry.folder(version) / CARD)["seen"])
    labels = {video.id: video.label for video in videos_of(registry, version) if video.split != "test"}
    relabelled = {video.path for video in store.current() if labels.get(video.id, video.label) != video.label}
    return Changes(sorted(seen.intersection(Takedowns.of(store.workspace).ids)), sorted(relabelled))


def identify_used(registry: Registry, name: str) -> str:
    """Like `identify`, also for a video that is gone from the data. Any file has an id, even if nothing used it."""
    if Path(name).is_file():
        return file_hash(Path(name))
    versions = (version for version in registry.read()["models"] if registry.folder(version).exists())
    stored = (video for version in versions for video in videos_of(registry, version))
    known = {(video.path, video.id): video for video in chain(stored, every_video(Store(registry.workspace)))}
    return identify(list(known.values()), name)


def where_used(registry: Registry, content_id: str) -> list[dict[str, Any]]:
    state, found = registry.read(), []
    for version in registry.made_from(content_id):
        row = next((video for video in videos_of(registry, version) if video.id == content_id), None)
        found.append(
            {
                "model": version,
                "split": row and row.split,
                "label": row and row.label,
                "production": version == state["production"],
                "was_live": version in once_live(state),
            }
        )
    return found
