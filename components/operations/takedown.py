"""A takedown from end to end, and the push that keeps the remotes free of what was purged."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from reelgate.components.common.errors import LostError, ReelgateError
from reelgate.components.common.progress import say
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data import erasure
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.store import Store
from reelgate.components.data.takedowns import Takedown
from reelgate.components.operations import notifications
from reelgate.components.registry.registry import Registry
from reelgate.components.registry.remote_copy import place_of, publish
from reelgate.components.registry.takedown_records import exchange_takedowns, record_purge


def gather(store: Store) -> None:
    """A video is known again by its pictures, and found in a remote by its bytes, so it has to be here."""
    try:
        store.mend()
    except LostError:
        if Dvc(store.workspace).has_remote():
            raise


def carry_out(store: Store, takedown: Takedown, names: Sequence[str], reason: str) -> erasure.Erased:
    """Call it with the workspace locked."""
    registry = Registry(workspace := store.workspace)
    notifications.subscribe(workspace)
    erasure.list_takedown(workspace, takedown)
    record_purge(registry, takedown, names, reason)
    notifications.deliver(workspace)
    erased = erasure.enforce(store)
    if Dvc(workspace).default_remote() in erased.unreached:  # the next push tells the replicas too
        return erased
    try:
        if place := place_of(workspace):
            exchange_takedowns(workspace, place.hasty())
        if erased.version and Dvc(workspace).has_remote():
            Dvc(workspace).run("push")  # the versions that the remote had now lack files
    except ReelgateError as error:
        return replace(erased, unreached={Dvc(workspace).default_remote() or "": str(error)} | erased.unreached)
    with suppress(ReelgateError):  # only the history is behind then, until the next push
        publish(registry, hasty=True)
    return erased


def push_data(workspace: WorkspaceDir) -> None:
    """Call it with the workspace locked."""
    if place := place_of(workspace):
        exchange_takedowns(workspace, place)
    erasure.secure(Store(workspace))
    Dvc(workspace).run("push")
    for name, cause in erasure.erase_remotely(workspace)[1].items():
        say(f"Purged footage may still be in the remote '{name}'. {cause}", "yellow")
