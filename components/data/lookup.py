"""Find videos by what a user calls them: a file, a path, an id, a group or a person."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from reelgate.components.common.errors import ReelgateError, count, some
from reelgate.components.common.files import file_hash
from reelgate.components.data.manifest import Video, read_manifest
from reelgate.components.data.store import Store


def every_video(store: Store) -> list[Video]:
    """The videos of all versions, each as it last stood."""
    rows = {(v.dataset, v.path, v.id): v for file in store.manifests().values() for v in read_manifest(file)}
    return list(rows.values())


def identify(videos: Sequence[Video], name: str) -> str:
    """The id of the video that a file holds, or that has this id, this path or this end of a path."""
    if content_id := find_video(videos, name):
        return content_id
    raise ReelgateError(f"'{name}' is not in this workspace. Give a path from 'reelgate data show NAME --csv'.")


def find_video(videos: Sequence[Video], name: str) -> str | None:
    if Path(name).is_file() and (content_id := file_hash(Path(name))) in {video.id for video in videos}:
        return content_id
    end = "/" + name.replace("\\", "/").strip("/")
    is_id = re.fullmatch(r"[0-9a-f]{8,32}", name)
    matches = {v.id: v.path for v in videos if v.path.endswith(end) or (is_id and v.id.startswith(name))}
    if len(matches) > 1:
        paths = some(sorted(f"{path} ({content_id[:16]})" for content_id, path in matches.items()))
        raise ReelgateError(f"'{name}' fits {count(len(matches), 'video')}: {paths}. Give more of the path, or an id.")
    return next(iter(matches), None)


def find_members(videos: Sequence[Video], name: str) -> tuple[list[Video], set[str]]:
    """The videos of a group, of a person, or with COLUMN=VALUE in a manifest; and the keys that stand for them."""
    wanted = " ".join(name.casefold().split())
    if (parts := wanted.partition("="))[1]:
        column, value = parts[0].strip().replace("_", " "), parts[2].strip()
        if chosen := [video for video in videos if json.loads(video.extra or "{}").get(column) == value]:
            return chosen, set()
    known = {key for video in videos for key in [video.group, *video.people] if key}
    keys = {key for key in known if key.casefold() == wanted}
    keys = keys or {key for key in known if key.casefold().partition(":")[2] == wanted}  # id3 for celeb:id3
    if len(keys) > 1:
        raise ReelgateError(f"'{name}' can mean {' or '.join(sorted(keys))}. Give one of those.")
    keys |= {key for video in videos if video.group in keys for key in video.keys.splitlines()}
    return [video for video in videos if keys & {video.group, *video.people}], keys
