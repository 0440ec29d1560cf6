"""Commands that change what is live, and that tell what is and was."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from reelgate.cli import output
from reelgate.cli.judging import judge
from reelgate.cli.output import MODEL_HELP, AsJson
from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.pages import figure
from reelgate.components.common.progress import say
from reelgate.components.gate.signoff import standing
from reelgate.components.registry.history import in_words, last_release, moment_of, until
from reelgate.components.registry.registry import Registry


def models(context: typer.Context, json: AsJson = False) -> None:
    """List the model versions."""
    state = Registry(output.enter(context.obj)).read()
    forced = {event["model"] for event in state["history"] if event.get("forced")}
    listed: list[dict[str, Any]] = [
        {"model": name, "production": name == state["production"], "shadow": name == state["shadow"]}
        | {"overridden": name in forced, **model}
        for name, model in state["models"].items()
    ]
    if json:
        return output.as_json(listed)
    marks = ("production", "shadow", "overridden")
    output.table(
        ["model", "detector", "data", "made", "test AUC", "gate", ""],
        (
            [
                *(m[name] for name in ("model", "detector", "data", "time")),
                figure(m["test"]["auc"], m["test"]["auc_interval"]),
                standing(state, m["model"]),
                ", ".join([mark for mark in marks if m[mark]] + [f"accepted {kind}" for kind in m["test"]["accepted"]]),
            ]
            for m in listed
        ),
    )


def promote(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    force: Annotated[bool, typer.Option("--force", help="Promote it whatever the gate says.")] = False,
    reason: Annotated[str, typer.Option(help="Why the gate is overridden. It is kept in the history.")] = "",
    json: AsJson = False,
) -> None:
    """Put a model into production, if the gate passes it."""
    if force and not reason.strip():
        raise ReelgateError("--force needs --reason TEXT, which is kept in the history.")
    registry = Registry(output.enter(context.obj))
    version = registry.resolve(model)
    from reelgate.components.gate import promotion
    from reelgate.components.settings.sections import read_settings

    settings = read_settings(registry.workspace)
    with nullcontext() if force else promotion.gate_lock(registry):
        settled = force or (state := registry.read())["production"] == version
        if not settled and (lapsed := promotion.lapse(registry, state, version, settings.policy)):
            say(f"The gate looks at {version}, since {lapsed}")
            judge(registry, version, settings)
        made = promotion.promote(registry, version, settings.policy, reason if force else None)
    event, promoted = made or last_release(registry.read()["history"]) or {}, bool(made)
    if json:
        output.as_json(
            {"model": version, "gate": event.get("gate"), "reason": event.get("reason"), "promoted": promoted}
        )
    elif promoted:
        output.line(f"{version} is now in production (gate: {event['gate']}{', overridden' if force else ''})")
    else:
        output.line(f"{version} is in production already")
    _publish(registry)


def rollback(
    context: typer.Context,
    reason: Annotated[str, typer.Option(help="It is kept in the history.")] = "",
    json: AsJson = False,
) -> None:
    """Withdraw the production model, and bring back the one before it."""
    registry = Registry(output.enter(context.obj))
    from reelgate.components.gate import promotion

    event = promotion.rollback(registry, reason)
    if json:
        output.as_json({"model": event["model"], "withdrawn": event["replaced"]})
    else:
        output.line(in_words(event))
    _publish(registry)


def shadow(
    context: typer.Context, model: Annotated[str, typer.Argument(help="latest, a version like v3, or off.")]
) -> None:
    """Let a candidate score live traffic beside production, deciding nothing."""
    registry = Registry(output.enter(context.obj))
    from reelgate.components.gate import promotion

    promotion.set_shadow(registry, version := None if model.lower() == "off" else registry.resolve(model))
    output.line(f"{version} runs in shadow. 'reelgate status' counts its disagreements" if version else "No shadow")
    _publish(registry)


def status(context: typer.Context, json: AsJson = False) -> None:
    """Say what is live, and what needs attention."""
    workspace = output.enter(context.obj)
    from reelgate.components.operations import status

    found = status.status(workspace)
    if json:
        return output.as_json({"model": found["production"], **found})
    if release := found["release"]:
        auc = figure(found["test"]["auc"], found["test"]["auc_interval"])
        output.line(f"Production: {found['production']}, test AUC {auc}", "bold")
        output.line(f"  Since {release['time']}, by {release['by']}. {in_words(release)}")
    else:
        output.line("No model is in production", "bold")
    for service in found["services"]:
        words = "; in shadow, {model} agreed on {agreed} and disagreed on {disagreed}"
        output.line(
            f"Service {service['name']}: {service['model']}" + (words.format(**s) if (s := service["shadow"]) else "")
        )
    facts = {
        "Latest": found["latest"] != found["production"] and found["latest"],
        "Shadow": found["shadow"],
        "Published at": found["published"] and found["published"] + ", by another workspace" * (not found["publishes"]),
        "Schedule": _schedule(found["scheduler"]) or (found["scheduled"] and "running"),
        "In use": found["busy"],
        **{f"In the inbox, {arrival['name']}": arrival["waiting"] for arrival in found["inbox"]},
    }
    for name, value in facts.items():
        if value:
            output.line(f"{name}: {value}")
    for warning in found["warnings"]:
        output.line(f"{warning['kind']}: {warning['message']}", "yellow")


def history(
    context: typer.Context,
    at: Annotated[str | None, typer.Option(metavar="DATE", help="Stop there, and say what was live.")] = None,
    json: AsJson = False,
) -> None:
    """Tell what was trained, judged, released and found, by whom and why."""
    events = Registry(output.enter(context.obj)).read()["history"]
    if at is not None:
        events = until(events, moment := moment_of(at))
    live = (last_release(events) or {}).get("model")
    if json:
        return output.as_json({"production": live, "events": events})
    for event in events:
        output.line(f"{event['time']}  {event['by']}", "dim")
        output.line(f"  {in_words(event)}", "yellow" if event.get("forced") else "")
    if at is not None:
        output.line(f"At {moment.isoformat(' ')}, {live or 'no model'} was live", "bold")


def audit(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help=MODEL_HELP)] = "production",
    folder: Annotated[Path | None, typer.Option("--output", metavar="DIR")] = None,
    json: AsJson = False,
) -> None:
    """Write a folder with a model's card, data, settings, scores and history."""
    registry = Registry(output.enter(context.obj))
    version = registry.resolve(model)
    from reelgate.components.reports.audit_folder import write_audit
    from reelgate.components.settings.sections import read_settings

    folder = (folder or registry.report(version).with_name("audit")).resolve()
    write_audit(registry, version, read_settings(registry.workspace).operating_point, folder)
    if json:
        return output.as_json({"model": version, "folder": str(folder), "report": str(folder / "index.html")})
    output.line(f"Wrote {count(sum(p.is_file() for p in folder.rglob('*')), 'file')}. Open {folder / 'index.html'}")


def _schedule(health: dict[str, Any] | None) -> str | None:
    if not health or health["problems"]:
        return None
    return f"stopped at {health['seen']}" if health["stopped"] else f"running, and last heard from at {health['seen']}"


def _publish(registry: Registry) -> None:
    from reelgate.components.registry.publisher import NOT_PUBLISHER, publishes
    from reelgate.components.registry.remote_copy import publish
    from reelgate.components.registry.takedown_records import flag_production
    from reelgate.components.reports.gate_header import renew_gate_headers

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
