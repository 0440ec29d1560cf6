"""Commands that use, list and release models."""

from typing import Annotated

import typer

from reelgate.cli import output
from reelgate.cli.output import AsJson
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.progress import say, track
from reelgate.components.release.registry import Registry

MODEL_HELP = "production, latest or a version like v3."


def predict(
    context: typer.Context,
    files: Annotated[list[str], typer.Argument(metavar="FILE...")],
    model: Annotated[str, typer.Option(help=MODEL_HELP)] = "production",
    json: AsJson = False,
) -> None:
    """Say of each video or picture whether it is real or fake."""
    registry = Registry(output.enter(context.obj))
    version = registry.resolve(model)
    from reelgate.components.inference.bundle import Bundle
    from reelgate.components.inference.predictor import Predictor

    answers = Predictor(Bundle.load(registry.folder(version)), version).predict_all(files)
    failed = False
    # On a terminal the answers themselves show the progress.
    for answer in answers if output.results.is_terminal else track(answers, "Scoring", len(files)):
        failed |= "error" in answer
        if json:
            output.as_json(answer)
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
    from reelgate.flows import reevaluate

    result = reevaluate.evaluate(workspace, model, dataset, robustness)
    if json:
        return output.as_json(result)
    auc = (
        "no AUC without both classes"
        if result["auc"] is None
        else f"AUC {figure(result['auc'], result['auc_interval'])}"
    )
    output.line(
        f"{result['model']} on {dataset}: {auc}, {result['videos']} videos, {result['abstained']} abstained",
        "bold",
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


def models(context: typer.Context, json: AsJson = False) -> None:
    """List the model versions."""
    state = Registry(output.enter(context.obj)).read()
    listed = [{"model": name, "production": name == state["production"], **m} for name, m in state["models"].items()]
    if json:
        return output.as_json(listed)
    from reelgate.components.common.pages import figure

    output.table(
        ["model", "detector", "data", "made", "test AUC", "gate", ""],
        (
            [
                m["model"],
                m["detector"],
                m["data"],
                m["time"],
                figure(m["test"]["auc"], m["test"]["auc_interval"]),
                m["gate"]["outcome"] if m["gate"] else "",
                ", ".join(["production"] * m["production"] + [f"accepted {kind}" for kind in m["test"]["accepted"]]),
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
    workspace = output.enter(context.obj)
    registry = Registry(workspace)
    version = registry.resolve(model)
    from reelgate.components.release import releasing
    from reelgate.flows.params import ParamsFile

    decision = releasing.promote(
        registry, version, ParamsFile(workspace.params).params().gate, reason if force else None
    )
    if json:
        return output.as_json({"model": version, "gate": decision.outcome, "reason": decision.reason, "promoted": True})
    output.line(f"{version} is now in production (gate: {decision.outcome}{', overridden' if force else ''})")


def serve(
    context: typer.Context,
    host: str = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 3000,
    max_upload_mb: Annotated[int, typer.Option(min=1, help="Larger uploads are refused.")] = 5120,
) -> None:
    """Serve the production model: POST /predict, GET /readyz."""
    workspace = output.enter(context.obj)
    from reelgate.serving.process import serving

    with serving(workspace, host, port, max_upload_mb) as service:
        output.line(f"Serving {service.model} at {service.url}", "bold")
        output.line(f"Try: curl -F file=@clip.mp4 {service.url}/predict", "dim")
        try:
            service.process.wait()
        except KeyboardInterrupt:
            return
    raise ReelgateError(f"The service stopped. See {workspace.log}.")
