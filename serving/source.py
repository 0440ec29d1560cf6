"""Where the service learns what to serve: its workspace's registry, or a copy of a published one."""

from pathlib import Path

from reelgate.components.common.files import write_json
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.registry.registry import Registry, State
from reelgate.components.registry.remote_copy import fetch_models, find_place, read_index


class Source:
    def __init__(self, home: WorkspaceDir, follow: str | None, scratch: Path) -> None:
        self._remote = Remote(follow).hasty() if follow else None
        self.place: Remote | None = None
        self.registry = Registry(WorkspaceDir(scratch / "followed") if follow else home)

    def state(self) -> State:
        if self._remote:
            self.place = self.place or find_place(self._remote)
            if (theirs := read_index(self.place)) and theirs != self.registry.read():
                write_json(self.registry.file, theirs)
        return self.registry.read()

    def model(self, version: str) -> Path:
        """Its folder, checked by hash."""
        if self.place:
            fetch_models(self.registry, self.place, self.registry.read(), [version])
        return self.registry.checked(version)
