"""What is live, and what needs someone's attention."""

from contextlib import suppress
from typing import Any

from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.lock import holder
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.operations import heartbeat
from reelgate.components.operations.inbox import arrivals
from reelgate.components.operations.notifications import undelivered
from reelgate.components.operations.schedule_state import read_schedule_state
from reelgate.components.operations.service_heartbeat import live_services
from reelgate.components.registry.history import last_release
from reelgate.components.registry.publisher import publishes
from reelgate.components.registry.registry import Registry
from reelgate.components.registry.remote_copy import place_of
from reelgate.components.registry.warnings import concerns, only_copy
from reelgate.components.settings.sections import read_settings


def status(workspace: WorkspaceDir) -> dict[str, Any]:
    registry = Registry(workspace)
    state, warnings = registry.read(), []
    release, services, published = last_release(state["history"]), live_services(workspace), None

    def warn(kind: str, message: str) -> None:
        warnings.append({"kind": kind, "message": message})

    version = state["production"]
    for concern in concerns(registry, state):
        warn(*concern)
    with suppress(ReelgateError):  # that is among the concerns
        for concern in only_copy(registry, version):
            warn(*concern)
        if place := place_of(workspace):
            published = place.url
            services += live_services(workspace, place.hasty())
    for service in services:
        for problem in service["problems"]:
            warn("service", f"The service {service['name']} serves {service['model'] or 'nothing'}: {problem}")
    if waiting := undelivered(workspace):
        warn("notify", f"{count(waiting, 'notification')} not delivered yet. Each scheduled run tries.")
    scheduler = heartbeat.health(workspace)
    for problem in scheduler["problems"] if scheduler else ():
        warn("scheduler", problem)
    taken = read_schedule_state(workspace)["inbox"]
    return {
        "production": version,
        "release": release,
        "test": state["models"][version]["test"] if version else None,
        "latest": next(reversed(state["models"]), None),
        "shadow": state["shadow"],
        "services": services,
        "published": published,
        "scheduled": heartbeat.is_running(workspace),
        "scheduler": scheduler,
        "publishes": bool(published) and publishes(workspace),
        "busy": holder(workspace),
        "inbox": [
            {"name": arrival.name, "waiting": arrival.waiting or "it is ready for the next run"}
            for arrival in arrivals(workspace, read_settings(workspace).schedule)
            if taken.get(arrival.key) != arrival.stamp
        ],
        "warnings": warnings,
    }
