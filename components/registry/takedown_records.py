"""What a takedown means for the registry: its entry in the history, the models made from it, and the replicas."""

import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.files import read_cached
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import CARD, WorkspaceDir
from reelgate.components.data.takedowns import FILE, Takedown, Takedowns
from reelgate.components.registry.registry import GOING_LIVE, Registry, note

REMIND = timedelta(days=1)  # of a trouble that goes on


def record_purge(registry: Registry, takedown: Takedown, names: Sequence[str], reason: str) -> None:
    models = registry.made_from(*takedown.ids)
    registry.record("purge", None, reason, names=list(names), ids=takedown.ids, models=models)
    flag_production(registry)


def flag_production(registry: Registry) -> str | None:
    """Note that production was made from purged footage: after a purge or a release, and then once a day."""
    state, purged = registry.read(), Takedowns.of(registry.workspace).ids
    if not (purged and (live := state["production"])):
        return None
    if not (used := purged.intersection((read_cached(registry.folder(live) / CARD) or {}).get("seen", ()))):
        return None
    reason = (
        f"{live} is in production, and was made from {count(len(used), 'video')} since purged. Retrain, or roll back."
    )
    with registry.changing() as state:
        last = next(event for event in reversed(state["history"]) if event["event"] in ("takedown", *GOING_LIVE))
        if last["reason"] != reason or datetime.now(UTC) - datetime.fromisoformat(last["time"]) > REMIND:
            note(state, "takedown", live, reason)
    return reason


def exchange_takedowns(workspace: WorkspaceDir, place: Remote, send: bool = True) -> Takedowns:
    """Add the published list to ours, and ours to it. Any clone may do so, since a list only ever grows."""
    with tempfile.TemporaryDirectory() as scratch:
        if (data := (place / FILE).read()) is not None:
            Path(scratch, FILE).write_bytes(data)
        try:
            theirs = Takedowns.read(Path(scratch, FILE))
        except ReelgateError as error:
            raise ReelgateError(str(error).replace(scratch, place.url)) from None
    (both := Takedowns([*Takedowns.of(workspace).entries, *theirs.entries])).write(workspace.records)
    if send and both.entries != theirs.entries:
        (place / FILE).store(workspace.records / FILE)
    return both
