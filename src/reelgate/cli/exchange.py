"""Commands that bring models in and write them out."""

from pathlib import Path
from typing import Annotated

import typer

from reelgate.cli import output
from reelgate.cli.output import MODEL_HELP, AsJson, Wait
from reelgate.components.common.errors import count
from reelgate.components.common.pages import figure

SOURCE_HELP = "An ONNX file, safetensors weights or their folder, or a name on the Hugging Face hub."
SPEC_HELP = "A YAML file on its input and output, or a ready spec. By default, the .yaml file beside it."
THRESHOLD_HELP = "Use this on the scores as they are. By default, both are fitted on validation data."
TRAINED_HELP = "What it was trained on, for reports. A dataset of this name is kept out of its tests."


def import_model(
    context: typer.Context,
    source: Annotated[str | None, typer.Argument(metavar="FILE|HUB-NAME", help=SOURCE_HELP)] = None,
    spec: Annotated[str | None, typer.Option(metavar="FILE|NAME", help=SPEC_HELP)] = None,
    scores: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of path and score; high is fake.")
    ] = None,
    threshold: Annotated[float | None, typer.Option(metavar="T", help=THRESHOLD_HELP)] = None,
    trained_on: Annotated[list[str] | None, typer.Option(metavar="TEXT", help=TRAINED_HELP)] = None,
    wait: Wait = False,
    json: AsJson = False,
) -> None:
    """Make a version of a model from elsewhere, or of a vendor's scores."""
    result = output.enter(context.obj).import_model(
        source, spec=spec, scores=scores, threshold=threshold, trained_on=trained_on, wait=wait
    )
    if json:
        return output.as_json(result)
    tested = f"test AUC {figure(result.test.auc, result.test.auc_interval)} on {count(result.test.videos, 'video')}"
    output.line(f"Imported {result.source} as {result.model}: {tested}, threshold {result.threshold:.3g}", "bold")
    for note in result.notes:
        output.line(note, "yellow")
    if scores:
        output.line(f"To hold candidates against it, set gate.baseline to {result.model} in params.yaml.")
    output.line(f"Report: {result.report}")


def export(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help=MODEL_HELP)] = "production",
    folder: Annotated[Path | None, typer.Option("--output", metavar="DIR", help="By default, in reports/.")] = None,
    json: AsJson = False,
) -> None:
    """Write a model's networks as ONNX, and check that they give its scores."""
    result = output.enter(context.obj).export(model, output=folder)
    if json:
        return output.as_json(result)
    output.line(f"Wrote {', '.join(result.files)} to {result.folder}")
    output.line(f"On {count(result.videos, 'video')}, scores differ by at most {result.largest_difference:.1g}")
