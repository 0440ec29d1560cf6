"""Change which model is live. Nothing here loads a model, so it is done in a moment."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from filelock import Timeout

from reelgate.components.common import plugins
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import file_hash, remove
from reelgate.components.common.progress import say
from reelgate.components.gate.policy import GateSettings
from reelgate.components.registry.registry import Registry, State, note, once_live


@contextmanager
def gate_lock(registry: Registry) -> Iterator[None]:
    """One decision at a time, so that whoever comes second finds the first one's and need not make another."""
    lock = registry.workspace.lock("gate")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        say("The gate is judging a model. Waiting for its decision")
        lock.acquire()
    try:
        for unfinished in registry.decision("").glob(".partial-*"):
            remove(unfinished)
        yield
    finally:
        lock.release()


def circumstances(registry: Registry, state: State, version: str, policy: GateSettings) -> dict[str, Any]:
    """What a decision holds for."""
    manifest = registry.workspace.manifest
    return {
        "against": None if state["production"] == version else state["production"],
        "settings": policy.model_dump(),
        "data": file_hash(manifest) if manifest.exists() else "",
        "plugins": plugins.versions(plugins.RULES) or None,
    }


def lapse(registry: Registry, state: State, version: str, policy: GateSettings) -> str | None:
    """Why the gate's last decision on a model no longer holds, or None if it does."""
    if not (gate := state["models"][version]["gate"]):
        return "it has not been before the gate"
    words = {"settings": "the gate's policy", "against": "production", "data": "the data", "plugins": "a plug-in"}
    present = circumstances(registry, state, version, policy)
    if changed := next((words[name] for name in words if gate.get(name) != present[name]), None):
        return f"{changed} has changed since the gate's decision"
    if gate["outcome"] == "pass" and registry.withdrawn_as(version):
        return "it was withdrawn after the gate's decision"
    return None


def promote(
    registry: Registry, version: str, policy: GateSettings, override: str | None = None
) -> dict[str, Any] | None:
    """On a decision that still holds, or on a reason to override the gate. Returns the history's new entry."""
    registry.runnable(version)
    with registry.changing() as state:
        if state["production"] == version:  # by someone else, just now
            return None
        model, lapsed = state["models"][version], lapse(registry, state, version, policy)
        outcome, reason = ("lapsed", lapsed) if lapsed else (model["gate"]["outcome"], model["gate"]["reason"])
        if outcome != "pass" and not override:
            raise ReelgateError(
                f"The gate says {outcome} for {version}: {reason}.\n"
                "To promote it all the same, add --force --reason TEXT."
            )
        for twin in state["models"].values():
            twin["withdrawn"] &= twin["bundle"] != model["bundle"]
        decision = model["gate"] and model["gate"]["decision"]
        _go_live(state, "promote", version, override or reason, gate=outcome, forced=bool(override), decision=decision)
    return state["history"][-1]


def rollback(registry: Registry, reason: str) -> dict[str, Any]:
    """Withdraw the live model, for the last one before it that was not withdrawn itself."""
    live = registry.resolve("production")
    with registry.changing() as state:
        if state["production"] != live:
            raise ReelgateError(f"{live} was replaced by {state['production']} just now, so nothing was withdrawn.")
        models = state["models"]
        others = (v for v in reversed(once_live(state)) if models[v]["bundle"] != models[live]["bundle"])
        others = (version for version in others if not models[version].get("lost"))
        if not (earlier := next((version for version in others if not registry.withdrawn_as(version)), None)):
            raise ReelgateError(
                f"There is no earlier model to go back to, so {live} stays live. "
                "To use another, run 'reelgate promote MODEL --force --reason TEXT'."
            )
        registry.checked(earlier)
        models[live]["withdrawn"] = True
        _go_live(state, "rollback", earlier, reason)
    return state["history"][-1]


def set_shadow(registry: Registry, version: str | None) -> None:
    if version:
        registry.runnable(version)
    with registry.changing() as state:
        if version and version == state["production"]:
            raise ReelgateError(f"{version} is in production. Name a candidate, such as latest.")
        if version != state["shadow"]:
            note(state, "shadow", version or state["shadow"], "runs in shadow" if version else "left the shadow")
        state["shadow"] = version


def _go_live(state: State, event: str, version: str, reason: str, **details: Any) -> None:
    note(state, event, version, reason, replaced=state["production"], **details)
    state["production"] = version
    if state["shadow"] == version:
        state["shadow"] = None
