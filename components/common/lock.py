"""One change to a workspace's data or pipeline at a time."""

import getpass
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import now, read_json, write_json
from reelgate.components.common.process_guard import end_marked, guard
from reelgate.components.common.progress import say
from reelgate.components.common.workspace import WorkspaceDir

ACTOR = "REELGATE_ACTOR"


def actor() -> str:
    """Who is at work, for the history and for whoever finds the lock taken."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = str(os.getuid())
    return os.environ.get(ACTOR) or f"{user}@{socket.gethostname()}"


@contextmanager
def locked(workspace: WorkspaceDir, purpose: str, wait: bool = False) -> Iterator[None]:
    """The system frees the lock when its holder ends, so it is never stale."""
    lock = FileLock(workspace.state / "workspace.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        busy = f"{workspace.root} is in use: {holder(workspace) or 'another reelgate command is changing it'}."
        if not wait:
            raise ReelgateError(f"{busy} Let it finish, or add --wait.") from None
        say(f"{busy} Waiting.")
        lock.acquire()
    try:
        _recover(workspace)
        record = {"purpose": purpose, "by": actor(), "process": os.getpid(), "since": now()}
        write_json(workspace.holder, record | {"root": str(workspace.root), "mark": guard()})
        try:
            yield
        finally:
            workspace.holder.unlink()
    finally:
        lock.release()


def holder(workspace: WorkspaceDir) -> str | None:
    try:
        with FileLock(workspace.state / "workspace.lock", timeout=0):
            return None
    except Timeout:
        with suppress(FileNotFoundError):
            return "{purpose}, by {by} (process {process}) since {since}".format(**read_json(workspace.holder))
        return None


def _recover(workspace: WorkspaceDir) -> None:
    """A holder's record under a free lock means that it was killed."""
    if not workspace.holder.exists():
        return
    with suppress(ReelgateError):  # cut short by a power failure, which left no process either
        if (last := read_json(workspace.holder))["root"] == str(workspace.root):  # a copy has the record of a live run
            end_marked(last["mark"])
    (workspace.root / ".dvc/tmp/rwlock").unlink(missing_ok=True)
    if workspace.owns_repository():
        with workspace.lock("git"):
            for stale in [*workspace.root.glob(".git/*.lock"), *workspace.root.glob(".git/refs/heads/*.lock")]:
                stale.unlink()
