"""Commands that score files and datasets."""

from pathlib import Path
from typing import Annotated

import typer

from reelgate.cli import output
from reelgate.cli.output import MODEL_HELP, AsJson
from reelgate.components.common.progress import say, track
from reelgate.components.common.tables import row_writer
from reelgate.components.registry.registry import Registry

COLUMNS = ["file", "verdict", "score", "threshold", "model", "segments", "seconds", "longest_gap", "reason", "error"]


def predict(
    context: typer.Context,
    files: Annotated[list[str], typer.Argument(metavar="FILE|FOLDER...")],
    model: Annotated[str, typer.Option(help=MODEL_HELP)] = "production",
    csv: Annotated[bool, typer.Option("--csv", help="Print a row for each file.")] = False,
    json: AsJson = False,
) -> None:
    """Say of each video or picture whether it is real or fake."""
    registry = Registry(output.enter(context.obj))
    version = registry.resolve(model)
    if len(files) > 1 or Path(files[0]).is_dir():
        from reelgate.components.common.worker_processes import warm_up

        warm_up("reelgate.components.inference.batch")
    from reelgate.components.inference.batch import files_in, predict_all

    files, failed = files_in(files), False
    answers = predict_all(registry.checked(version), version, files, registry.workspace.cache)
    write_row = row_writer(output.results.file, COLUMNS) if csv and not json else None
    # On a terminal the answers themselves show the progress.
    for answer in answers if output.results.is_terminal else track(answers, "Scoring", len(files)):
        failed |= "error" in answer
        if json:
            output.as_json(answer)
        elif write_row:
            spans = (f"{segment['start']}-{segment['end']}" for segment in answer.get("segments", ()))
            write_row(answer | answer.get("coverage", {}) | {"segments": "; ".join(spans)})
            output.results.file.flush()
        elif "error" in answer:
            say(f"Error: {answer['error']}", "red")
        else:
            output.verdict(answer)
    raise typer.Exit(int(failed))


def evaluate(
    context: typer.Context,
    dataset: Annotated[str, typer.Option("--on", metavar="NAME", help="The dataset.")],
    model: Annotated[str, typer.Argument(help=MODEL_HELP)] = "production",
    robustness: Annotated[
        bool, typer.Option("--robustness", help="Score the videos recompressed, shrunk, blurred and noisy too.")
    ] = False,
    json: AsJson = False,
) -> None:
    """Score a model on a holdout, or on a dataset's test split."""
    workspace = output.enter(context.obj)
    from reelgate.components.common.pages import figure
    from reelgate.components.operations import evaluation
    from reelgate.components.settings.sections import read_settings

    result = evaluation.evaluate(workspace, model, dataset, read_settings(workspace), robustness)
    if json:
        return output.as_json(result)
    figures = "".join(f"{name} {figure(*found)}, " for name, found in evaluation.headlines(result).items())
    output.line(
        f"{result['model']} on {dataset}: {figures}{result['videos']} videos, {result['abstained']} abstained", "bold"
    )
    if methods := result["methods"]:
        output.table(
            ["method", "fakes", "AUC", "recall", "in training"],
            (
                [name, m["fake"], figure(m["auc"], m["auc_interval"]), figure(m["recall"]), m["novelty"]]
                for name, m in methods.items()
            ),
        )
    if robustness:
        output.table(
            ["damage", "strength", "AUC", "false positives", "abstained"],
            (
                [r["kind"], r["strength"] or "", figure(r["auc"]), figure(r["false_positive_rate"]), r["abstained"]]
                for r in result["robustness"]
            ),
        )
    for note in [
        *result["notes"],
        *(f"The model was trained with an accepted {kind}." for kind in result["accepted"]),
    ]:
        output.line(note, "yellow")
    output.line(f"Report: {result['report']}")
