"""Erase what the list of takedowns names. Each step can be repeated, so one that was cut short is finished later."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.files import read_cached, remove, write_json
from reelgate.components.common.remote import Remote
from reelgate.components.common.tables import read_columns
from reelgate.components.common.workspace import RECORDS, WorkspaceDir
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.manifest import read_manifest, write_manifest
from reelgate.components.data.store import Store, Version
from reelgate.components.data.takedowns import Takedown, Takedowns
from reelgate.components.data.transfer import Transfer

UNREACHED = "unreached.json"


@dataclass(frozen=True)
class Erased:
    places: dict[str, int]  # the files that were erased in each
    unreached: dict[str, str]  # remotes, and why
    version: Version | None  # none if the data held nothing of it


def list_takedown(workspace: WorkspaceDir, takedown: Takedown) -> None:
    """Before anything is erased, so that it holds whatever happens next."""
    Takedowns([*Takedowns.of(workspace).entries, takedown]).write(workspace.records)
    workspace.mark()
    workspace.commit("Takedown", [*RECORDS, ".reelgate"])


def enforce(store: Store) -> Erased:
    workspace, takedowns = store.workspace, Takedowns.of(store.workspace)
    places = erase_files(workspace, takedowns)
    store.fingerprints.erase(takedowns.ids)
    remotes, unreached = erase_remotely(workspace)
    version = None
    if stale := _versions_with_purged(store, takedowns):
        current = store.current()
        for file in (file for name, file in store.manifests().items() if name in stale):
            write_manifest(file, [video for video in read_manifest(file) if video.id not in takedowns.ids])
        gone = len({video.id for video in current} & takedowns.ids)
        version = store.save(current, f"purge {count(gone, 'video')}", always=True)
    return Erased(places | remotes, unreached, version)


def secure(store: Store) -> None:
    """Before the data is changed or trained on: every video is whole, and none is back from a backup or a checkout."""
    takedowns = Takedowns.of(store.workspace)
    if takedowns.ids and (
        _versions_with_purged(store, takedowns) or any(store.workspace.video(i).exists() for i in takedowns.ids)
    ):
        enforce(store)
    store.mend()


def erase_files(workspace: WorkspaceDir, takedowns: Takedowns) -> dict[str, int]:
    """Whatever shows a video is a file of its own, named after the video's id."""
    folders = {
        "data/videos": workspace.videos,
        "the crops and features": workspace.cache,
        "the reports": workspace.reports,
        "the service's review and results": workspace.traffic,
    }
    erased = Counter[str]()
    for place, folder in folders.items():
        for file in [file for file in folder.rglob("*") if file.name.partition(".")[0] in takedowns.ids]:
            remove(file)
            erased[place] += 1
    erased["the DVC cache"] = Dvc(workspace).erase(takedowns.md5s)
    Transfer(Remote(str(workspace.root / ".dvc/cache"))).erase(takedowns.ids)
    return dict(+erased)


def erase_remotely(workspace: WorkspaceDir) -> tuple[dict[str, int], dict[str, str]]:
    """After each push too, since a clone that has not heard of a takedown may have sent the video again."""
    takedowns, dvc = Takedowns.of(workspace), Dvc(workspace)
    erased, failed = {}, {}
    for name in dvc.remotes() if takedowns.ids else ():
        try:
            files = dvc.erase(takedowns.md5s, name)
            crops = Transfer(remote.hasty()).erase(takedowns.ids) if (remote := dvc.remote(name)) else 0
            erased[f"the remote '{name}'"] = files + crops
        except ReelgateError as error:
            failed[name] = str(error)
    if failed != unreached(workspace):
        write_json(workspace.state / UNREACHED, failed)
    return erased, failed


def unreached(workspace: WorkspaceDir) -> dict[str, str]:
    return read_cached(workspace.state / UNREACHED) or {}


def _versions_with_purged(store: Store, takedowns: Takedowns) -> set[str]:
    """Those that still name a purged video."""
    files = {"current": store.workspace.manifest}
    with suppress(ReelgateError):  # a loss must not hold up a takedown
        files |= store.manifests()
    ids = {name: (i for (i,) in read_columns(file, "id")) for name, file in files.items() if file.exists()}
    return {name for name, listed in ids.items() if not takedowns.ids.isdisjoint(listed)}
