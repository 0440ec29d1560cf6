"""Commands that judge models, and promote nothing."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from reelgate.api.results import Decision
from reelgate.cli import output
from reelgate.cli.output import MODEL_HELP, AsJson
from reelgate.components.common.errors import count
from reelgate.components.common.pages import figure

MEASURES = {"auc": "AUC", "recall": "recall", "false_positive_rate": "false positives"}


def gate(context: typer.Context, model: Annotated[str, typer.Argument(help=MODEL_HELP)], json: AsJson = False) -> None:
    """Put a model before the gate, and say whether it may ship. Nothing is promoted."""
    decision = output.enter(context.obj).gate(model)
    if json:
        return output.as_json(decision)
    show_decision(decision)
    output.line(f"Report: {decision.report}")


def compare(
    context: typer.Context,
    models: Annotated[list[str], typer.Argument(metavar="MODEL MODEL...", help=MODEL_HELP)],
    dataset: Annotated[str | None, typer.Option("--on", metavar="NAME", help="By default, the test splits.")] = None,
    json: AsJson = False,
) -> None:
    """Show models side by side, on videos that none of them has seen."""
    result = output.enter(context.obj).compare(*models, on=dataset)
    if json:
        return output.as_json(result)
    output.line(f"On {count(result['videos'], 'video')} of {', '.join(result['datasets'])}, with 95% intervals", "bold")
    versions = [model["model"] for model in result["models"]]
    columns = [_cells(model, versions[0]) for model in result["models"]]
    names = [name for name in columns[-1] if name != "source" or any(cells[name] for cells in columns)]
    output.table(["", *versions], ([name, *(cells.get(name, "") for cells in columns)] for name in names))
    for note in result.notes:
        output.line(note, "yellow")


def show_decision(decision: Decision) -> None:
    outcome, rules, summary = decision.gate, decision["rules"], decision.summary
    applied = (rule for rule in rules if rule["outcome"] != "skipped")
    output.table(
        ["rule", "", "value", "limit", "videos"],
        ([r["name"], r["outcome"], figure(r["value"], r["interval"]), r["limit"], r["count"] or ""] for r in applied),
    )
    output.line(f"Gate: {outcome}. {summary[0]}", "green" if outcome == "pass" else "yellow")
    for sentence in summary[1:]:
        output.line(sentence)


def _cells(model: Mapping[str, Any], first: str) -> dict[str, Any]:
    cells = {name: model[name] or "" for name in ("detector", "source", "data", "gate")}
    cells["threshold"] = figure(model["threshold"])
    for name, words in MEASURES.items():
        cells[words] = figure(model[name], model[f"{name}_interval"])
        if gain := model["gains"].get(name):
            cells[f"  {words} less {first}'s"] = figure(gain["value"], gain["interval"])
    settings = {name: "–" if value is None else value for name, value in model["settings"].items()}
    return cells | {"abstained": model["abstained"]} | settings
