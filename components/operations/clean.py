"""Free the disk of caches and trials that are no longer in use. A stored model needs none of them."""

import time
from collections.abc import Iterator
from pathlib import Path

from reelgate.components.common.files import read_cached, remove
from reelgate.components.common.workspace import CARD, WorkspaceDir
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.measures import FACES, FLOW
from reelgate.components.data.released_clips import released_folder
from reelgate.components.data.transfer import OURS, Transfer
from reelgate.components.registry.registry import Registry, once_live
from reelgate.components.settings.plan import stored_plan
from reelgate.components.video.inputs import Input

CACHES = ("clips", "features", "scores", "trials")
DAY = 86_400


def clean(workspace: WorkspaceDir, days: int, dry_run: bool = False) -> dict[str, int]:
    """Call it with the workspace locked. Returns the bytes that each kind of thing took here."""
    kept, freed = _in_use(workspace), dict.fromkeys([*CACHES, "unfinished"], 0)
    unused = [
        (kind, path)
        for kind in CACHES
        for path in workspace.cache.glob(f"{kind}/[!.]*")
        if path not in kept and _age(path) >= days * DAY
    ]
    # Commands that take no lock may be writing the younger ones.
    unused += [("unfinished", path) for path in _unfinished(workspace) if _age(path) > DAY]
    shared = Transfer.of(workspace).remote / OURS
    for kind, path in unused:
        freed[kind] += sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
        if not dry_run:
            if kind in ("clips", "trials"):
                (shared / kind).delete([path.name, f"{path.name}.zip"])
            remove(path)
    return freed


def _in_use(workspace: WorkspaceDir) -> set[Path]:
    """The last sweep's trials, and the clips of the settings and of each model that is or may again be live."""
    registry, clips = Registry(workspace), ClipCache(workspace)
    state = registry.read()
    versions = {*once_live(state), *list(state["models"])[-1:], state["shadow"]} - {None}
    cards = [read_cached(registry.folder(version) / CARD) or {"streams": {}} for version in versions]
    specs = [stream["input"] for card in cards for stream in card["streams"].values()]
    specs += stored_plan(workspace, "extract").get("inputs", [])
    inputs = [FACES, FLOW, *(Input(**spec) for spec in specs)]
    trials = read_cached(workspace.pipeline / "sweep/trials.json") or []
    return {
        *(path for s in inputs for path in (clips.folder(s), clips.crops(s).folder, released_folder(clips.root, s))),
        *(workspace.cache / "trials" / trial["folder"] for trial in trials if trial.get("folder")),
    }


def _unfinished(workspace: WorkspaceDir) -> Iterator[Path]:
    for folder in (workspace.state, workspace.root / "data", workspace.pipeline, workspace.reports, workspace.registry):
        yield from folder.rglob(".partial-*")


def _age(path: Path) -> float:
    return time.time() - path.lstat().st_mtime
