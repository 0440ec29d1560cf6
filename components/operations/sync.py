"""Push a workspace's data and registry to the DVC remote, and pull them from it."""

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.progress import say
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data import erasure
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.store import Store
from reelgate.components.data.takedowns import Takedowns
from reelgate.components.operations.scaffold import link_code
from reelgate.components.registry import remote_copy
from reelgate.components.registry.publisher import NOT_PUBLISHER, publishes
from reelgate.components.registry.registry import Registry
from reelgate.components.registry.takedown_records import exchange_takedowns
from reelgate.components.registry.warnings import missing


def push_retrain(workspace: WorkspaceDir) -> None:
    """Commit what a retrain has changed, and push it if there is a remote."""
    workspace.commit("Retrain")
    if Dvc(workspace).has_remote():
        say("Push to the DVC remote", "bold")
        if not remote_copy.publish(Registry(workspace)) and not publishes(workspace):
            say(NOT_PUBLISHER, "yellow")
        push_data(workspace)


def push_data(workspace: WorkspaceDir) -> None:
    """Call it with the workspace locked. It also keeps the remotes free of what was purged."""
    if place := remote_copy.place_of(workspace):
        exchange_takedowns(workspace, place)
    erasure.secure(Store(workspace))
    Dvc(workspace).run("push")
    for name, cause in erasure.erase_remotely(workspace)[1].items():
        say(f"Purged footage may still be in the remote '{name}'. {cause}", "yellow")


def pull(workspace: WorkspaceDir, force: bool) -> None:
    """Call it with the workspace locked."""
    registry = Registry(workspace)
    link_code(workspace)
    if place := remote_copy.place_of(workspace):
        remote_copy.pull(registry, place.hasty(), force)
        exchange_takedowns(workspace, place.hasty(), send=False)
    try:
        Dvc(workspace).run("pull", "--allow-missing")
    finally:
        if (takedowns := Takedowns.of(workspace)).ids:
            erasure.erase_files(workspace, takedowns)
    state = registry.read()
    if gone := missing(registry, state if place else state | {"models": {}}):  # other remotes hold no models
        raise ReelgateError(
            f"The remote lacks {gone}. Run 'reelgate push' where the data was last changed. If that workspace is gone, "
            "check out data/ from a commit that was pushed, and pull again."
        )
