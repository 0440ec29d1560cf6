"""A takedown from end to end."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from reelgate.components.common.errors import LostError, ReelgateError
from reelgate.components.data import erasure
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.store import Store
from reelgate.components.data.takedown_plan import Plan, plan_takedown
from reelgate.components.data.takedowns import Takedown
from reelgate.components.operations import notifications
from reelgate.components.registry.registry import Registry
from reelgate.components.registry.remote_copy import place_of, publish
from reelgate.components.registry.takedown_records import exchange_takedowns, record_purge

BEYOND_REACH = [
    "Your own files, the inbox included.",
    "Backups, and old object versions in a versioned bucket.",
    "Clones, until they run 'reelgate pull'.",
    "The names of the files, in earlier score tables and in the service's log.",
]


def purge(
    store: Store, names: Sequence[str], reason: str, dry_run: bool, confirm: Callable[[dict[str, Any]], bool] | None
) -> dict[str, Any]:
    """Call it with the workspace locked. Returns the receipt."""
    if not dry_run:
        _bring_videos(store)
    plan = plan_takedown(store, names)
    receipt = _receipt(plan, Registry(store.workspace)) | {"dry_run": dry_run, "reason": reason}
    if dry_run:
        return receipt
    if confirm and not confirm(receipt):
        raise ReelgateError("Nothing was erased. Answer yes, or give --yes.")
    erased = carry_out(store, plan.takedown, names, reason)
    version = erased.version and erased.version.name
    return receipt | {"erased": erased.places, "unreached": erased.unreached, "version": version}


def _receipt(plan: Plan, registry: Registry) -> dict[str, Any]:
    return {
        "time": plan.takedown.time,
        "ids": plan.takedown.ids,
        "videos": sorted({video.path for video in plan.videos}),
        "review": [str(file) for file in plan.kept],
        "people": plan.takedown.keys,
        "related": sorted({video.path for video in plan.related}),
        "related_groups": sorted({video.group for video in plan.related}),
        "models": registry.made_from(*plan.takedown.ids),
        "production": registry.read()["production"],
        "erased": {},
        "unreached": {},
        "version": None,
        "beyond_reach": BEYOND_REACH,
    }


def _bring_videos(store: Store) -> None:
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
