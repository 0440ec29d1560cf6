"""Which workspace may publish a registry. The right belongs to a folder, so no copy or clone inherits it."""

from reelgate.components.common.files import digest, read_cached, write_json
from reelgate.components.common.workspace import WorkspaceDir

FILE = "PUBLISHER"  # in the registry, and in its published copy
FORMAT = 1
NOT_PUBLISHER = (
    "This workspace is a clone or a copy, or was moved, so it does not publish. "
    "If it is the one that replicas should follow, run 'reelgate push --take-over'."
)


def identity(workspace: WorkspaceDir) -> str:
    """A copy has another path, or on another machine another inode. A container's host name would change by itself."""
    return digest(str(workspace.root), workspace.registry.stat().st_ino)


def publishes(workspace: WorkspaceDir) -> bool:
    if "id" not in workspace.facts():
        return True
    if not (file := workspace.registry / FILE).exists():
        return False
    if claimed := read_cached(file):
        return bool(claimed["workspace"] == identity(workspace))
    # In a workspace of format 2 it names no folder. Copying it set its time of change, and kept that of its contents.
    return file.stat().st_ctime - file.stat().st_mtime < 1


def claim(workspace: WorkspaceDir) -> None:
    workspace.registry.mkdir(exist_ok=True)
    record = {"format": FORMAT, "workspace": identity(workspace), "root": str(workspace.root)}
    if read_cached(workspace.registry / FILE) != record:
        write_json(workspace.registry / FILE, record)
