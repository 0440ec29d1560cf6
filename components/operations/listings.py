"""What a workspace holds, as rows of JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.manifest import Video, of_dataset, summary
from reelgate.components.registry.registry import Registry

Rows = list[dict[str, Any]]
VIDEO_COLUMNS = ["path", "label", "group", "method", "split", "aside", "id"]


def video_rows(videos: Sequence[Video]) -> Rows:
    return [{column: getattr(video, column) for column in VIDEO_COLUMNS} for video in videos]


def datasets(workspace: WorkspaceDir) -> Rows:
    from reelgate.components.data.store import Store

    videos = Store(workspace).as_audited()
    return [summary(of_dataset(videos, name)) for name in sorted({video.dataset for video in videos})]


def data_versions(workspace: WorkspaceDir) -> Rows:
    from reelgate.components.data.store import Store

    return [asdict(version) for version in Store(workspace).versions()]


def models(workspace: WorkspaceDir) -> Rows:
    state = Registry(workspace).read()
    forced = {event["model"] for event in state["history"] if event.get("forced")}
    return [
        {"model": name, "production": name == state["production"], "shadow": name == state["shadow"]}
        | {"overridden": name in forced, **model}
        for name, model in state["models"].items()
    ]
