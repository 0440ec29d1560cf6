"""The versions of a workspace's data.

Videos are kept once, by content, and a version is a manifest that names them. DVC tracks both, so a remote
holds every version, and going back to one copies no video.
"""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from reelgate.components.common.errors import LostError, ReelgateError, count, some, suggest
from reelgate.components.common.files import atomic, file_hash, now, read_cached, read_json, write_json
from reelgate.components.common.progress import say
from reelgate.components.common.tables import read_columns, read_rows, write_rows
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.findings import set_aside
from reelgate.components.data.fingerprints import Fingerprints
from reelgate.components.data.integrity import StoredVideos, restore_lists
from reelgate.components.data.manifest import Video, read_manifest, write_manifest
from reelgate.components.data.splits import SHARES, assign, updated_history
from reelgate.components.data.takedowns import Takedowns


@dataclass(frozen=True)
class Version:
    name: str
    time: str
    videos: int
    note: str


@dataclass(frozen=True)
class Memory:
    """What outlasts every version."""

    splits: dict[str, str]  # the last split of each id and key
    lost: list[str]  # the ids and the versions that were given up for lost

    @classmethod
    def parse(cls, stored: Mapping[str, Any]) -> Self:
        return cls(stored.get("sides", {}), stored.get("lost", []))

    def write(self, file: Path, also_lost: Iterable[str] = ()) -> None:
        write_json(file, {"sides": self.splits, "lost": [*self.lost, *also_lost]})


class Store:
    def __init__(self, workspace: WorkspaceDir) -> None:
        self.workspace = workspace
        self.fingerprints, self.files = Fingerprints(workspace), StoredVideos(workspace)
        self._log, self._log_in_git = workspace.versions / "log.csv", workspace.records / "data-versions.csv"

    def current(self) -> list[Video]:
        return read_manifest(self._present(self.workspace.manifest))

    def unfit(self) -> dict[str, str]:
        """Why the latest audit of each id set it aside."""
        return read_cached(self.workspace.unfit) or {}

    def record_unfit(self, audited: Sequence[Video], unfit: Mapping[str, str]) -> None:
        reasons = self.unfit() | {video.id: unfit.get(video.id, "") for video in audited}
        write_json(self.workspace.unfit, {content_id: reason for content_id, reason in reasons.items() if reason})

    def as_audited(self) -> list[Video]:
        unfit = self.unfit()
        return [set_aside(video, unfit.get(video.id)) for video in self.current()]

    def versions(self) -> list[Version]:
        if not self._log.exists():
            restore_lists(self.workspace)
        return next((read_rows(log, Version) for log in (self._log, self._log_in_git) if log.exists()), [])

    def manifests(self) -> dict[str, Path]:
        """Of each version that was not given up for lost."""
        lost = set(self.memory().lost)
        names = (version.name for version in self.versions() if version.name not in lost)
        return {name: self._present(self.workspace.versions / f"{name}.csv") for name in names}

    def at(self, version: str) -> list[Video]:
        if version not in (manifests := self.manifests()):
            advice = suggest(version, manifests) if manifests else "No data has been added yet."
            raise ReelgateError(f"There is no data version '{version}', or it was lost. {advice}")
        return read_manifest(manifests[version])

    def memory(self) -> Memory:
        return Memory.parse(read_json(file) if (file := self._present(self.workspace.memory)).exists() else {})

    def split(self, videos: Sequence[Video], shares: Mapping[str, float] = SHARES) -> list[Video]:
        history = self.memory().splits
        clusters = self.fingerprints.looks({video.id for video in videos if not video.problem}, known=history)
        return assign(videos, clusters, history, shares)

    def split_and_save(self, videos: Sequence[Video], note: str) -> Version:
        return self.save(self.split(videos), note)

    def save(self, videos: Sequence[Video], note: str, always: bool = False) -> Version:
        """Make these videos the current data, as a new version unless nothing has changed."""
        workspace, versions, memory = self.workspace, self.versions(), self.memory()
        held, takedowns = self.mend(videos), Takedowns.of(workspace)
        videos = [video for video in videos if video.id not in takedowns.ids]
        for folder in (workspace.records, workspace.versions):
            takedowns.write(folder)
        if not versions or always or videos != self.current():
            workspace.mark()
            versions.append(Version(f"d{len(versions) + 1}", now(), len(videos), note))
            stored = workspace.versions / f"{versions[-1].name}.csv"
            write_manifest(stored, videos)
            Memory(updated_history(videos, memory.splits), sorted(set(memory.lost) - held.keys())).write(
                workspace.memory
            )
            write_rows(self._log, Version, versions)
            with atomic(workspace.manifest) as scratch:
                shutil.copyfile(stored, scratch)
        write_rows(self._log_in_git, Version, versions)
        workspace.videos.mkdir(exist_ok=True)
        Dvc(workspace).link_into_cache(map(workspace.video, held))
        Dvc(workspace).track(workspace.videos, workspace.versions, workspace.manifest)
        workspace.commit(f"Data {versions[-1].name}")
        return versions[-1]

    def held(self, videos: Sequence[Video] | None = None) -> dict[str, str]:
        """The ids that these videos, or the current ones, and all versions need stored, and where each came from."""
        rows = (row for file in self.manifests().values() for row in read_columns(file, "id", "path", "problem"))
        lost, purged = set(self.memory().lost), Takedowns.of(self.workspace).ids
        paths = {content_id: path for content_id, path, problem in rows if not problem and content_id not in lost}
        paths |= {video.id: video.path for video in (self.current() if videos is None else videos) if not video.problem}
        return {content_id: path for content_id, path in paths.items() if content_id not in purged}

    def mend(self, videos: Sequence[Video] | None = None) -> dict[str, str]:
        """Restore what is missing or damaged, or refuse: DVC would take whatever is left for the true data."""
        held = self.held(videos)
        if faulty := self.files.faulty(held):
            if lost := self.files.restore({content_id: held[content_id] for content_id in faulty}):
                names = some(sorted(held[content_id] for content_id in lost))
                raise LostError(
                    f"{count(len(lost), 'stored video')} missing or damaged in {self.workspace.videos}: {names}"
                )
            say(f"Restored {count(len(faulty), 'video')} that had gone missing or were damaged", "yellow")
        return held

    def restore(self, version: str) -> Version:
        return self.save(self.at(version), f"restore {version}")

    def version_in_use(self) -> str:
        """The first version with the current contents."""
        wanted = file_hash(self.workspace.manifest)
        return next((name for name, path in self.manifests().items() if file_hash(path) == wanted), "edited")

    def relabel(self, content_id: str, label: str) -> Version:
        videos = [
            replace(v, label=label, corrected=v.corrected or v.label, periods="")
            if v.id == content_id and v.label != label
            else v
            for v in self.current()
        ]
        return self.split_and_save(videos, f"relabel {content_id[:12]} as {label}")

    def write_off(self) -> Version:
        """Go on without what is lost. The versions keep their numbers."""
        workspace, versions = self.workspace, self.versions()
        gone = [version.name for version in versions if not (workspace.versions / f"{version.name}.csv").exists()]
        Takedowns.of(workspace).write(workspace.records)
        write_rows(self._log, Version, versions)
        Memory.parse(read_cached(workspace.memory) or {}).write(workspace.memory, also_lost=gone)
        if not workspace.manifest.exists():
            write_manifest(workspace.manifest, self.at([*kept][-1]) if (kept := self.manifests()) else [])
        lost = set(self.files.faulty(self.held()))
        self.memory().write(workspace.memory, also_lost=lost)
        for content_id in lost:
            workspace.video(content_id).unlink(missing_ok=True)
        return self.save([video for video in self.current() if video.id not in lost], "go on after a loss", always=True)

    def _present(self, file: Path) -> Path:
        """Before any data is added it may be absent. After that, its absence is a loss."""
        if not file.exists() and self.workspace.manifest.with_suffix(".csv.dvc").exists():
            restore_lists(self.workspace)
            if not file.exists():
                raise LostError(f"{file} is missing")
        return file
