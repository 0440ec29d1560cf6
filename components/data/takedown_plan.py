"""What a request for a takedown covers. Nothing here changes anything."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import file_hash, now, read_cached
from reelgate.components.common.progress import track
from reelgate.components.common.worker_processes import in_processes
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.lookup import every_video, find_members, find_video
from reelgate.components.data.manifest import Video
from reelgate.components.data.signatures import Signatures, signature, signature_of
from reelgate.components.data.store import Store
from reelgate.components.data.takedowns import Takedown, Takedowns, kept_footage


@dataclass(frozen=True)
class Plan:
    takedown: Takedown
    videos: list[Video]  # of any data version
    kept: list[Path]  # by the service's review
    related: list[Video]  # they stay, and may show the same person


@dataclass
class _Named:
    ids: set[str] = field(default_factory=set)
    keys: set[str] = field(default_factory=set)
    files: dict[str, Path] = field(default_factory=dict)  # by id: those that are in no data version


def plan_takedown(store: Store, names: Sequence[str]) -> Plan:
    known, kept = every_video(store), kept_footage(store.workspace)
    named, earlier = _Named(), Takedowns.of(store.workspace).ids
    for name in names:
        _resolve(name, known, kept, named)
    stored = {v.id for v in known if not v.problem and store.workspace.video(v.id).exists()}
    signatures = {content_id: signature(thumbnails) for content_id, thumbnails in store.fingerprints.each(stored)}
    strangers = _signatures({**{file.stem: file for file in kept}, **named.files})
    # Nothing says which of the videos made from a stranger's footage it is, so they all go.
    outside = Signatures([found for content_id in named.files.keys() - earlier if (found := strangers[content_id])])
    ids = named.ids | {content_id for content_id, found in signatures.items() if outside.match(found, copy=True)}
    ids |= _copies([video for video in known if video.id in ids], known, signatures)
    blocked = sorted({signatures.get(i) or strangers.get(i, "") for i in ids} - {""})
    footage = Signatures(blocked)
    kept = [file for file in kept if file.stem in ids or footage.match(strangers[file.stem])]
    videos = [video for video in known if video.id in ids]
    ties = {tie for video in videos for tie in [video.group, *video.people]}
    related = [
        video
        for video in store.current()
        if video.id not in ids and (ties & {video.group, *video.people} or footage.match(signatures.get(video.id, "")))
    ]
    ids |= {file.stem for file in kept}
    return Plan(Takedown(now(), sorted(ids), _md5s(store, ids), blocked, sorted(named.keys)), videos, kept, related)


def _resolve(name: str, known: Sequence[Video], kept: Sequence[Path], named: _Named) -> None:
    members, keys = find_members(known, name)
    cases = {f.stem for f in kept if name in (f.stem, f.name, (read_cached(f.with_suffix(".json")) or {}).get("file"))}
    if members:
        named.ids |= {video.id for video in members}
        named.keys |= keys
    elif Path(name).is_file():
        named.ids.add(content_id := file_hash(Path(name)))
        if all(video.id != content_id for video in known):
            # An original may have been changed since it was added.
            named.ids |= {video.id for video in known if video.path == str(Path(name).resolve())}
            named.files[content_id] = Path(name)
    elif len(found := cases | {find_video(known, name) or ""} - {""}) == 1:
        named.ids |= found
    elif found:
        raise ReelgateError(
            f"'{name}' fits several videos and uploads. Give one of their ids: {', '.join(sorted(found))}."
        )
    else:
        raise ReelgateError(
            f"'{name}' is no file, and no video, group or person in this workspace. Nothing was erased. "
            "Give a path or a group from 'reelgate data show NAME --csv'."
        )


def _copies(chosen: Sequence[Video], known: Sequence[Video], signatures: dict[str, str]) -> set[str]:
    """The same recordings in other files. A fake shares its footage with its original and with other fakes."""

    def kind(video: Video) -> tuple[str, ...]:
        return (video.method, Path(video.path).stem) if video.fake else ()

    kinds: dict[tuple[str, ...], list[str]] = {}
    for video in chosen:
        kinds.setdefault(kind(video), []).append(signatures.get(video.id, ""))
    footage = {name: Signatures(list(filter(None, found))) for name, found in kinds.items()}
    return {v.id for v in known if kind(v) in footage and footage[kind(v)].match(signatures.get(v.id, ""), copy=True)}


def _signatures(files: dict[str, Path]) -> dict[str, str]:
    found = track(in_processes(signature_of, files.values()), "Comparing footage", len(files))
    return {content_id: s if isinstance(s, str) else "" for content_id, s in zip(files, found, strict=True)}


def _md5s(store: Store, ids: set[str]) -> list[str]:
    """A video's name in DVC's cache and remotes comes from its bytes, or else from DVC's list."""
    workspace, md5s = store.workspace, set()
    cached = Dvc(workspace).cached(workspace.videos)
    for stored in map(workspace.video, ids):
        if copy := cached.get(stored):
            md5s.add(copy.parent.name + copy.name)
        if stored.exists():
            md5s.add(file_hash(stored, "md5"))
    return sorted(md5s)
