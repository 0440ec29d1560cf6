"""Find videos by what a user calls them, and erase them everywhere."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reelgate.components.common.errors import ReelgateError, count, some
from reelgate.components.common.files import file_hash, remove
from reelgate.components.common.remote import Remote
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.manifest import Video, write_manifest
from reelgate.components.data.store import Store, Version
from reelgate.components.data.transfer import Transfer


@dataclass(frozen=True)
class Purged:
    version: Version
    remotes: list[str]
    related: list[str]  # paths of other videos in its group, which may show the same person


def identify(videos: Sequence[Video], name: str) -> str:
    """The id of the video that a file holds, or that has this id, this path or this end of a path."""
    ids = {video.id for video in videos}
    if Path(name).is_file() and (content_id := file_hash(Path(name))) in ids:
        return content_id
    end = "/" + name.replace("\\", "/").lstrip("/")
    is_id = re.fullmatch(r"[0-9a-f]{8,32}", name)
    matches = {v.id: v.path for v in videos if v.path.endswith(end) or (is_id and v.id.startswith(name))}
    if not matches:
        raise ReelgateError(f"'{name}' is not in this workspace. Give a path from 'reelgate data show NAME --csv'.")
    if len(matches) > 1:
        paths = some(sorted(f"{path} ({content_id[:12]})" for content_id, path in matches.items()))
        raise ReelgateError(f"'{name}' fits {count(len(matches), 'video')}: {paths}. Give more of the path, or an id.")
    return next(iter(matches))


def every_video(store: Store) -> list[Video]:
    """The videos of all versions, each as it last stood."""
    rows = {(v.dataset, v.path, v.id): v for version in store.versions() for v in store.at(version.name)}
    return list(rows.values())


def purge(store: Store, content_id: str) -> Purged:
    workspace, current = store.workspace, store.current()
    stored = workspace.video(content_id)
    if not stored.exists() and Dvc(workspace).has_remote():
        workspace.stored_video(content_id)  # its name on the remote comes from its bytes
    # The remotes first: if one cannot be reached, the video is still known and the purge can be repeated.
    remotes = Dvc(workspace).erase([file_hash(stored, "md5")] if stored.exists() else [])
    for remote in [Remote(str(workspace.root / ".dvc/cache")), Dvc(workspace).remote()]:
        if remote:
            Transfer(remote.hasty()).erase(content_id)
    remove(stored)
    store.fingerprints.erase([content_id])
    for derived in list(workspace.cache.glob(f"*/*/{content_id}.*")):
        remove(derived)
    for shown in [*workspace.reports.glob(f"**/{content_id}.*"), *workspace.traffic.glob(f"**/{content_id}.*")]:
        remove(shown)
    for version in store.versions():
        kept = [video for video in store.at(version.name) if video.id != content_id]
        write_manifest(workspace.versions / f"{version.name}.csv", kept)
    groups = {video.group for video in current if video.id == content_id}
    others = [video for video in current if video.id != content_id]
    saved = store.save(others, f"purge {content_id[:12]}", purged=[content_id])
    return Purged(saved, remotes, [video.path for video in others if video.group in groups])
