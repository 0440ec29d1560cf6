"""The versions of a workspace's data.

Videos are kept once, by content, and a version is a manifest that names them. DVC tracks both, so a remote
holds every version, and going back to one copies no video.
"""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from reelgate.components.common.errors import ReelgateError, suggest
from reelgate.components.common.files import atomic, file_hash, now, read_cached, read_json, write_json
from reelgate.components.common.tables import read_rows, write_rows
from reelgate.components.common.workspace import Workspace
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.findings import set_aside
from reelgate.components.data.fingerprints import Fingerprints
from reelgate.components.data.manifest import Video, read_manifest, write_manifest
from reelgate.components.data.splits import SHARES, assign, remembered


@dataclass(frozen=True)
class Version:
    name: str
    time: str
    videos: int
    note: str


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.fingerprints = Fingerprints(workspace)
        self._log = workspace.versions / "log.csv"
        self._memory = workspace.versions / "memory.json"

    def current(self) -> list[Video]:
        manifest = self.workspace.manifest
        if not manifest.exists() and manifest.with_suffix(".csv.dvc").exists():
            raise ReelgateError(f"{manifest} is missing. Run 'reelgate pull'.")
        return read_manifest(manifest)

    def unfit(self) -> dict[str, str]:
        """Why the latest audit of each id set it aside."""
        return read_cached(self.workspace.unfit) or {}

    def as_audited(self) -> list[Video]:
        unfit = self.unfit()
        return [set_aside(video, unfit.get(video.id)) for video in self.current()]

    def versions(self) -> list[Version]:
        return read_rows(self._log, Version) if self._log.exists() else []

    def at(self, version: str) -> list[Video]:
        names = [known.name for known in self.versions()]
        if version not in names:
            advice = suggest(version, names) if names else "No data has been added yet."
            raise ReelgateError(f"There is no data version '{version}'. {advice}")
        return read_manifest(self.workspace.versions / f"{version}.csv")

    def memory(self) -> dict:
        """What outlasts every version: the sides that footage has had, and the ids that were purged."""
        return read_json(self._memory) if self._memory.exists() else {"sides": {}, "purged": []}

    def split(self, videos: Sequence[Video], shares: Mapping[str, float] = SHARES) -> list[Video]:
        sides = self.memory()["sides"]
        looks = self.fingerprints.looks({video.id for video in videos if not video.problem}, known=sides)
        return assign(videos, looks, sides, shares)

    def split_and_save(self, videos: Sequence[Video], note: str) -> Version:
        return self.save(self.split(videos), note)

    def save(self, videos: Sequence[Video], note: str, purged: Sequence[str] = ()) -> Version:
        """Make these videos the current data, as a new version unless nothing has changed."""
        workspace, versions, memory = self.workspace, self.versions(), self.memory()
        if not versions or purged or list(videos) != self.current():
            workspace.mark()
            versions.append(Version(f"d{len(versions) + 1}", now(), len(videos), note))
            stored = workspace.versions / f"{versions[-1].name}.csv"
            write_manifest(stored, videos)
            sides = memory["sides"] | remembered(videos)
            write_json(self._memory, {"sides": sides, "purged": [*memory["purged"], *purged]})
            write_rows(self._log, Version, versions)
            with atomic(workspace.manifest) as scratch:
                shutil.copyfile(stored, scratch)
        workspace.videos.mkdir(exist_ok=True)
        Dvc(workspace).track(workspace.videos, workspace.versions, workspace.manifest)
        workspace.commit(f"Data {versions[-1].name}")
        return versions[-1]

    def restore(self, version: str) -> Version:
        return self.save(self.at(version), f"restore {version}")

    def version_in_use(self) -> str:
        """The first version with the current contents."""
        wanted = file_hash(self.workspace.manifest)
        stored = ((v.name, self.workspace.versions / f"{v.name}.csv") for v in self.versions())
        return next((name for name, path in stored if file_hash(path) == wanted), "edited")

    def relabel(self, content_id: str, label: str) -> Version:
        videos = [
            replace(v, label=label, corrected=v.corrected or v.label) if v.id == content_id and v.label != label else v
            for v in self.current()
        ]
        return self.split_and_save(videos, f"relabel {content_id[:12]} as {label}")
