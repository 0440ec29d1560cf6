"""Videos and clips on their way between a workspace and a cluster's nodes, which share no disk."""

import tempfile
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from reelgate.components.cluster.node import work_folder
from reelgate.components.common.files import file_hash
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.dvc import Dvc

OURS = "reelgate"  # our folder in a DVC remote
SHARED_CACHES = ("clips", "trials")


@dataclass(frozen=True)
class Transfer:
    remote: Remote

    @classmethod
    def of(cls, workspace: WorkspaceDir) -> Self:
        """Through the DVC remote. Without one, through DVC's cache, which the nodes must then see."""
        return cls(Dvc(workspace).remote() or Remote(str(workspace.root / ".dvc/cache")))

    @property
    def clip_folders(self) -> Remote:
        return self.remote / OURS / "clips"

    def shared(self, path: Path) -> Remote:
        """The shared copy of a file or a folder in a workspace's cache."""
        inside = path.parts[max(place for place, part in enumerate(path.parts) if part in SHARED_CACHES) :]
        return self.remote / OURS / "/".join(inside)

    def merge_into(self, crops: Path) -> None:
        """Add what the shared copy of a crop file holds, if there is one."""
        from reelgate.components.video.crop_file import merge_crops  # it brings OpenCV, which a takedown does not need

        if self.shared(crops).exists():
            with tempfile.TemporaryDirectory(dir=work_folder()) as folder:
                self.shared(crops).fetch(theirs := Path(folder, crops.name))
                merge_crops(crops, theirs)

    def offer(self, video: Path) -> Remote:
        """Where `dvc push` puts it, so that it is stored once."""
        md5 = file_hash(video, "md5")
        if not (place := self.remote / f"files/md5/{md5[:2]}/{md5[2:]}").exists():
            place.store(video)
        return place

    def erase(self, ids: Set[str]) -> int:
        """The clips of these videos. Returns how many files that was."""
        clips, erased = self.clip_folders, 0
        for folder in clips.names():
            (clips / folder).delete(names := [n for n in (clips / folder).names() if n.partition(".")[0] in ids])
            erased += len(names)
        return erased


@contextmanager
def on_node() -> Iterator[WorkspaceDir]:
    """An empty workspace for one video."""
    with tempfile.TemporaryDirectory(dir=work_folder()) as folder:
        yield WorkspaceDir(Path(folder))
