"""Commands that change what is live, and that tell what is and was."""

from pathlib import Path
from typing import Annotated, Any

import typer

from reelgate.cli import output
from reelgate.cli.output import MODEL_HELP, AsJson
from reelgate.components.common.errors import count
from reelgate.components.common.pages import figure
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.gate.signoff import standing
from reelgate.components.operations import listings
from reelgate.components.registry.history import in_words, moment_of
from reelgate.components.registry.registry import Registry


def models(context: typer.Context, json: AsJson = False) -> None:
    """List the model versions."""
    listed = output.listing(context.obj, listings.models)
    if json:
        return output.as_json(listed)
    state = Registry(WorkspaceDir.find(context.obj)).read()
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
    done = output.enter(context.obj).promote(model, force=force, reason=reason)
    if json:
        output.as_json(done)
    elif done.promoted:
        output.line(f"{done.model} is now in production (gate: {done.gate}{', overridden' if force else ''})")
    else:
        output.line(f"{done.model} is in production already")


def rollback(
    context: typer.Context,
    reason: Annotated[str, typer.Option(help="It is kept in the history.")] = "",
    json: AsJson = False,
) -> None:
    """Withdraw the production model, and bring back the one before it."""
    done = output.enter(context.obj).rollback(reason)
    if json:
        return output.as_json(done)
    output.line(in_words({"event": "rollback", "model": done.model, "replaced": done.withdrawn, "reason": reason}))


def shadow(
    context: typer.Context, model: Annotated[str, typer.Argument(help="latest, a version like v3, or off.")]
) -> None:
    """Let a candidate score live traffic beside production, deciding nothing."""
    version = output.enter(context.obj).shadow(model)
    output.line(f"{version} runs in shadow. 'reelgate status' counts its disagreements" if version else "No shadow")


def status(context: typer.Context, json: AsJson = False) -> None:
    """Say what is live, and what needs attention."""
    found = output.enter(context.obj).status()
    if json:
        return output.as_json(found)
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
    found = output.enter(context.obj).history(at)
    if json:
        return output.as_json(found)
    for event in found["events"]:
        output.line(f"{event['time']}  {event['by']}", "dim")
        output.line(f"  {in_words(event)}", "yellow" if event.get("forced") else "")
    if at is not None:
        output.line(f"At {moment_of(at).isoformat(' ')}, {found.production or 'no model'} was live", "bold")


def audit(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help=MODEL_HELP)] = "production",
    folder: Annotated[Path | None, typer.Option("--output", metavar="DIR")] = None,
    json: AsJson = False,
) -> None:
    """Write a folder with a model's card, data, settings, scores and history."""
    written = output.enter(context.obj).audit(model, output=folder)
    if json:
        return output.as_json(written)
    files = sum(path.is_file() for path in Path(written.folder).rglob("*"))
    output.line(f"Wrote {count(files, 'file')}. Open {written.report}")


def _schedule(health: dict[str, Any] | None) -> str | None:
    if not health or health["problems"]:
        return None
    return f"stopped at {health['seen']}" if health["stopped"] else f"running, and last heard from at {health['seen']}"
