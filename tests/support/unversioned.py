"""Videos in a workspace, without the seconds that DVC takes."""

from collections.abc import Sequence
from pathlib import Path

from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.add_dataset import add_dataset
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.manifest import Video, write_manifest
from reelgate.components.data.store import Store, Version


class Unversioned(Store):
    """A store without DVC."""

    def save(self, videos: Sequence[Video], note: str, always: bool = False) -> Version:
        write_manifest(self.workspace.manifest, videos)
        return Version("d1", "", len(videos), note)


def load(root: Path, folder: Path, include: Sequence[str] = ()) -> tuple[WorkspaceDir, list[Video]]:
    store = Unversioned(WorkspaceDir(root))
    add_dataset(store, Request("data", folder, root, include))
    return store.workspace, store.current()
