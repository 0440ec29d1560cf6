"""Commands that help to understand detectors and their verdicts."""

from pathlib import Path
from typing import Annotated

import typer

from reelgate.cli import output
from reelgate.cli.output import MODEL_HELP, AsJson, Wait
from reelgate.components.common.pages import figure

STUDIES = (
    "routing, capsules, intervals, fusion, ablation, frame-selection, detectors, cross-dataset, leakage or ingredients."
)
VERDICTS = {"supports": "supports it", "contradicts": "contradicts it", "no gain": "shows no gain"}


def study(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help=STUDIES)],
    detector: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="For detectors, cross-dataset and leakage. Repeatable.")
    ] = None,
    preset: Annotated[str | None, typer.Option(metavar="quick|paper")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, for this run alone.")
    ] = None,
    folds: Annotated[int, typer.Option(min=2, max=20)] = 3,
    seeds: Annotated[int, typer.Option(min=1, max=20, help="Trainings of each arm in each fold.")] = 1,
    sweep: Annotated[bool, typer.Option("--sweep", help="Search each preset's lists in every fold.")] = False,
    unseen: Annotated[bool, typer.Option("--unseen", help="Keep some forgery methods out of each training.")] = False,
    with_test: Annotated[bool, typer.Option("--with-test", help="Use the gate's test split too.")] = False,
    wait: Wait = False,
    json: AsJson = False,
) -> None:
    """Run a cross-validated experiment, and write a page about it. Run it again to go on after a stop."""
    result = output.enter(context.obj).study(
        name,
        detector=detector,
        preset=preset,
        set=assignments or (),
        folds=folds,
        seeds=seeds,
        sweep=sweep,
        unseen=unseen,
        with_test=with_test,
        wait=wait,
    )
    if json:
        return output.as_json(result)
    rows = [arm.get("datasets", {"AUC": arm}) for arm in result["arms"]]
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    output.table(
        ["", *headings],
        (
            [arm["arm"], *(figure(row[h]["auc"], row[h]["auc_interval"]) if h in row else "" for h in headings)]
            for arm, row in zip(result["arms"], rows, strict=True)
        ),
    )
    for claim in result["claims"]:
        output.line(f"{claim['claim']}: this data {VERDICTS.get(claim['verdict'], claim['verdict'])}", "bold")
    for note in result["notes"]:
        output.line(note, "dim")
    output.line(f"Report: {result['report']}")


def explain(
    context: typer.Context,
    file: Path,
    model: Annotated[str, typer.Option(help=MODEL_HELP)] = "production",
    json: AsJson = False,
) -> None:
    """Write a page that shows what a model saw in a file, and what its score rests on."""
    answer = output.enter(context.obj).explain(file, model)
    if json:
        return output.as_json(answer)
    output.verdict(answer)
    output.line(f"Report: {answer.report}")
