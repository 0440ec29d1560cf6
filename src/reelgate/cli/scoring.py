"""Commands that score files and datasets."""

from typing import Annotated

import typer

from reelgate.cli import output
from reelgate.cli.output import MODEL_HELP, AsJson
from reelgate.components.common.pages import figure
from reelgate.components.common.progress import say
from reelgate.components.common.tables import row_writer

COLUMNS = ["file", "verdict", "score", "threshold", "model", "segments", "seconds", "longest_gap", "reason", "error"]


def predict(
    context: typer.Context,
    files: Annotated[list[str], typer.Argument(metavar="FILE|FOLDER...")],
    model: Annotated[str, typer.Option(help=MODEL_HELP)] = "production",
    csv: Annotated[bool, typer.Option("--csv", help="Print a row for each file.")] = False,
    json: AsJson = False,
) -> None:
    """Say of each video or picture whether it is real or fake."""
    # On a terminal the answers themselves show the progress.
    answers = output.enter(context.obj).predict_many(files, model, progress=not output.results.is_terminal)
    write_row, failed = None, False
    for answer in answers:
        failed |= "error" in answer
        if json:
            output.as_json(answer)
        elif csv:
            write_row = write_row or row_writer(output.results.file, COLUMNS)
            spans = (f"{segment['start']}-{segment['end']}" for segment in answer.get("segments", ()))
            write_row(dict(answer) | answer.get("coverage", {}) | {"segments": "; ".join(spans)})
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
    result = output.enter(context.obj).evaluate(model, on=dataset, robustness=robustness)
    from reelgate.components.operations.evaluation import headlines

    if json:
        return output.as_json(result)
    figures = "".join(f"{name} {figure(*found)}, " for name, found in headlines(result).items())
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
