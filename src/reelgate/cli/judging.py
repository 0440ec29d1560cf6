"""Commands that judge models, and promote nothing."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reelgate.cli import output
from reelgate.cli.output import MODEL_HELP, AsJson
from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.pages import figure
from reelgate.components.gate.signoff import sign_off
from reelgate.components.registry.registry import Registry

if TYPE_CHECKING:
    from reelgate.components.settings.sections import Settings

MEASURES = {"auc": "AUC", "recall": "recall", "false_positive_rate": "false positives"}


def gate(context: typer.Context, model: Annotated[str, typer.Argument(help=MODEL_HELP)], json: AsJson = False) -> None:
    """Put a model before the gate, and say whether it may ship. Nothing is promoted."""
    registry = Registry(output.enter(context.obj))
    version = registry.resolve(model)
    from reelgate.components.gate.promotion import gate_lock
    from reelgate.components.settings.sections import read_settings

    with gate_lock(registry):
        decision = judge(registry, version, read_settings(registry.workspace))
    summary, report = sign_off(registry.read(), version), str(registry.report(version))
    if json:
        found = {
            "model": version,
            "gate": decision["outcome"],
            "reason": decision["reason"],
            "rules": decision["rules"],
        }
        return output.as_json(found | {"more_videos": decision["more"], "summary": summary, "report": report})
    show_decision(decision["outcome"], decision["rules"], summary)
    output.line(f"Report: {report}")


def compare(
    context: typer.Context,
    models: Annotated[list[str], typer.Argument(metavar="MODEL MODEL...", help=MODEL_HELP)],
    dataset: Annotated[str | None, typer.Option("--on", metavar="NAME", help="By default, the test splits.")] = None,
    json: AsJson = False,
) -> None:
    """Show models side by side, on videos that none of them has seen."""
    registry = Registry(output.enter(context.obj))
    if len(versions := list(dict.fromkeys(map(registry.resolve, models)))) < 2:
        raise ReelgateError(f"That names only {versions[0]}. Name two models, as in 'reelgate compare v1 v2'.")
    from reelgate.components.data.clip_cache import ClipCache
    from reelgate.components.reports import model_comparison
    from reelgate.components.settings.sections import read_settings

    clips = ClipCache(registry.workspace, read_settings(registry.workspace).sweep)
    result = model_comparison.compare(registry, versions, dataset, clips)
    if json:
        return output.as_json(result)
    output.line(f"On {count(result['videos'], 'video')} of {', '.join(result['datasets'])}, with 95% intervals", "bold")
    columns = [_cells(model, versions[0]) for model in result["models"]]
    output.table(["", *versions], ([name, *(cells.get(name, "") for cells in columns)] for name in columns[-1]))


def judge(registry: Registry, version: str, settings: "Settings") -> dict[str, Any]:
    from reelgate.components.data.clip_cache import ClipCache
    from reelgate.components.gate import measurements
    from reelgate.components.reports.model_report import publish_report

    decision = measurements.judge(registry, version, settings.policy, ClipCache(registry.workspace, settings.sweep))
    publish_report(registry, version, settings.operating_point)
    return decision


def show_decision(outcome: str, rules: Sequence[Mapping[str, Any]], summary: Sequence[str]) -> None:
    applied = (rule for rule in rules if rule["outcome"] != "skipped")
    output.table(
        ["rule", "", "value", "limit", "videos"],
        ([r["name"], r["outcome"], figure(r["value"], r["interval"]), r["limit"], r["count"] or ""] for r in applied),
    )
    output.line(f"Gate: {outcome}. {summary[0]}", "green" if outcome == "pass" else "yellow")
    for sentence in summary[1:]:
        output.line(sentence)


def _cells(model: Mapping[str, Any], first: str) -> dict[str, Any]:
    cells = {name: model[name] for name in ("detector", "data", "gate")} | {"threshold": figure(model["threshold"])}
    for name, words in MEASURES.items():
        cells[words] = figure(model[name], model[f"{name}_interval"])
        if gain := model["gains"].get(name):
            cells[f"  {words} less {first}'s"] = figure(gain["value"], gain["interval"])
    settings = {name: "–" if value is None else value for name, value in model["settings"].items()}
    return cells | {"abstained": model["abstained"]} | settings
