"""Tell the team's receivers what the history has gained.

Each receiver has a place in the history, so what could not be delivered goes out with the next run.
"""

import html
from collections.abc import Mapping
from typing import Any

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import read_cached, write_json
from reelgate.components.common.progress import say
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.findings import page as audit_page
from reelgate.components.operations.links import page_url
from reelgate.components.operations.receivers import Message, receivers
from reelgate.components.operations.schedule_state import changing_schedule_state, read_schedule_state
from reelgate.components.registry.history import in_words
from reelgate.components.registry.registry import Registry
from reelgate.components.settings.sections import NotifySettings, read_settings


def subscribe(workspace: WorkspaceDir) -> None:
    """A new receiver hears of what happens from now on."""
    with changing_schedule_state(workspace) as schedule:
        known, end = schedule["notified"], len(Registry(workspace).read()["history"])
        schedule["notified"] = known | {key: end for key in receivers(_settings(workspace)) if key not in known}


def deliver(workspace: WorkspaceDir) -> None:
    settings = _settings(workspace)
    with workspace.lock("notify"):
        history = Registry(workspace).read()["history"]
        for key, receiver in receivers(settings).items():
            for place in range(read_schedule_state(workspace)["notified"].get(key, len(history)), len(history)):
                if (kind := event_kind(history[place])) is None or kind in settings.mute:
                    continue
                try:
                    receiver.send(_message(workspace, kind, place, history[place], settings))
                except Exception as error:  # each library has its own, whose text may hold the address
                    cause = error if isinstance(error, ReelgateError) else type(error).__name__
                    say(f"Could not notify {receiver.name} ({cause}). The next run tries again", "yellow")
                    break
                with changing_schedule_state(workspace) as schedule:
                    schedule["notified"][key] = place + 1


def undelivered(workspace: WorkspaceDir) -> int:
    settings, history = _settings(workspace), Registry(workspace).read()["history"]
    places = [read_schedule_state(workspace)["notified"].get(key, len(history)) for key in receivers(settings)]
    return sum(
        event_kind(event) not in (None, *settings.mute) for event in history[min(places, default=len(history)) :]
    )


def event_kind(event: Mapping[str, Any]) -> str | None:
    match event["event"]:
        case "promote":
            return "promotion"
        case "gate" if event["gate"] != "pass":
            return "refusal"
        case "drift" if event["measures"]:
            return "drift"
        case "regression" | "failure" | "rollback" | "takedown":
            return event["event"]
    return None


def _settings(workspace: WorkspaceDir) -> NotifySettings:
    """The last that could be read, so that a mistake in params.yaml is itself reported."""
    kept = workspace.state / "notify.json"
    try:
        settings = read_settings(workspace).notify
    except ReelgateError:
        return NotifySettings.model_validate(read_cached(kept))
    if read_cached(kept) != (values := settings.model_dump(mode="json")):
        write_json(kept, values)
    return settings


def _message(
    workspace: WorkspaceDir, kind: str, place: int, event: Mapping[str, Any], settings: NotifySettings
) -> Message:
    words, report = in_words(event), _report(workspace, event, settings)
    return {
        "event": kind,
        "id": place,
        "workspace": workspace.root.name,
        **{name: event.get(name) for name in ("time", "model", "dataset", "by")},
        "message": words,
        "report": report,
        # Chat services take this field, and read <...> in it as a mention or a link.
        "text": html.escape(f"reelgate, {workspace.root.name}: {words}", quote=False)
        + (f" {report}" if report else ""),
    }


def _report(workspace: WorkspaceDir, event: Mapping[str, Any], settings: NotifySettings) -> str | None:
    """The address of the page that tells more: of the model on the dataset, of the model, or of a failed audit."""
    if event["model"]:
        page = Registry(workspace).report(event["model"])
        page = page.parent / "on" / event["dataset"] / page.name if event.get("dataset") else page
    elif str(page := audit_page(workspace)) not in event["reason"]:
        return None
    return page_url(workspace, page, settings)
