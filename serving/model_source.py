"""Where the service finds its models: in its workspace, in a published registry, or in the Bento that it came in."""

from pathlib import Path

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import write_json
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.registry.registry import Registry, State
from reelgate.components.registry.remote_copy import fetch_models, find_place, read_index
from reelgate.serving.settings import Setup


class ModelSource:
    def __init__(self, setup: Setup, scratch: Path) -> None:
        self._setup = setup
        self.remote: Remote | None = None  # the published registry, once a replica has found it
        self.registry = Registry(WorkspaceDir(setup.home if setup.has_workspace else scratch / "followed"))
        if setup.bento:
            import bentoml

            write_json(self.registry.file, setup.bento.registry)
            (folder := self.registry.folder(setup.bento.registry["production"])).parent.mkdir(parents=True)
            folder.symlink_to(Path(bentoml.models.get(setup.bento.tag).path).resolve())

    def state(self) -> State:
        if self._setup.follow:
            self.remote = self.remote or find_place(Remote(self._setup.follow).hasty())
            if (theirs := read_index(self.remote)) and theirs != self.registry.read():
                write_json(self.registry.file, theirs)
        return self.registry.read()

    def require_remote(self) -> Remote:
        if not self.remote:
            raise ReelgateError(f"No registry has been found at {self._setup.follow} yet.")
        return self.remote

    def model(self, version: str) -> Path:
        """Its folder, checked by hash."""
        if self.remote:
            fetch_models(self.registry, self.remote, self.registry.read(), [version])
        return self.registry.checked(version)
