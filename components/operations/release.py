"""Put a model before the gate, promote it, and tell the replicas."""

from contextlib import nullcontext
from typing import Any

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.progress import say
from reelgate.components.gate import promotion
from reelgate.components.gate.signoff import sign_off
from reelgate.components.registry.publisher import NOT_PUBLISHER, publishes
from reelgate.components.registry.registry import Registry, once_live
from reelgate.components.registry.remote_copy import publish
from reelgate.components.registry.takedown_records import flag_production
from reelgate.components.reports.gate_header import renew_gate_headers
from reelgate.components.settings.sections import Settings


def judge(registry: Registry, version: str, settings: Settings) -> None:
    """Call it inside `gate_lock`. It loads the models, which nothing else here does."""
    from reelgate.components.data.clip_cache import ClipCache
    from reelgate.components.gate import measurements
    from reelgate.components.reports.model_report import publish_report

    measurements.judge(registry, version, settings.policy, ClipCache(registry.workspace, settings.sweep))
    publish_report(registry, version, settings.operating_point)


def last_decision(registry: Registry, version: str) -> dict[str, Any]:
    gate = (state := registry.read())["models"][version]["gate"]
    return {
        "model": version,
        "gate": gate["outcome"],
        "reason": gate["reason"],
        "rules": gate["rules"],
        "more_videos": gate["more"],
        "summary": sign_off(state, version),
        "report": str(registry.report(version)),
    }


def promote_on_request(
    registry: Registry, version: str, settings: Settings, override: str | None
) -> dict[str, Any] | None:
    """Returns the history's new entry, or None if the model is live already."""
    registry.runnable(version)
    with nullcontext() if override else promotion.gate_lock(registry):
        settled = override or (state := registry.read())["production"] == version
        if not settled and (lapsed := promotion.lapse(registry, state, version, settings.policy)):
            say(f"The gate looks at {version}, since {lapsed}")
            judge(registry, version, settings)
        return promotion.promote(registry, version, settings.policy, override)


def promote_if_it_passes(registry: Registry, version: str, settings: Settings) -> bool:
    """After a retrain."""
    with promotion.gate_lock(registry):
        while needs_decision(registry, version, settings):  # again after a rollback meanwhile
            say("Put the model before the gate", "bold")
            judge(registry, version, settings)
        return is_due(registry, version) and bool(promotion.promote(registry, version, settings.policy))


def needs_decision(registry: Registry, version: str, settings: Settings) -> bool:
    gate = (state := registry.read())["models"][version]["gate"]
    if gate and version in once_live(state):
        return bool(gate["settings"] != settings.policy.model_dump())
    return bool(promotion.lapse(registry, state, version, settings.policy))


def is_due(registry: Registry, version: str) -> bool:
    """Only a person brings back a model that has been live, so a rerun never undoes a rollback or their choice."""
    state = registry.read()
    return state["models"][version]["gate"]["outcome"] == "pass" and version not in once_live(state)


def announce(registry: Registry) -> None:
    """Bring the reports and the replicas up to date, after a person has changed what is live."""
    renew_gate_headers(registry)
    if warning := flag_production(registry):
        from reelgate.components.operations import notifications

        say(warning, "yellow")
        notifications.deliver(registry.workspace)
    try:
        if not publish(registry, hasty=True) and not publishes(registry.workspace):
            say(f"That holds for this workspace alone. {NOT_PUBLISHER}", "yellow")
    except ReelgateError as error:
        raise ReelgateError(
            f"That is done here, but replicas have not been told; run 'reelgate push'. {error}"
        ) from None
