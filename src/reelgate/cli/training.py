"""Commands that make a workspace and train in it."""

from pathlib import Path
from typing import Annotated

import typer

from reelgate.api.results import Run
from reelgate.api.workspace import Workspace
from reelgate.cli import output
from reelgate.cli.gate import show_decision
from reelgate.cli.output import AsJson, Wait
from reelgate.components.common.pages import figure


def init(context: typer.Context, folder: Annotated[Path | None, typer.Argument(metavar="DIR")] = None) -> None:
    """Make a workspace."""
    folder = context.obj / (folder or ".")
    made = Workspace(folder).init()
    output.line(f"{'Made a workspace in' if made else 'There is already a workspace in'} {folder.resolve()}")
    output.line(f"Next: reelgate -C {folder} data add NAME PATH", "dim")


def retrain(
    context: typer.Context,
    detector: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeat it to let several compete.")
    ] = None,
    preset: Annotated[str | None, typer.Option(metavar="quick|paper")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. A [list] is swept."),
    ] = None,
    accept: Annotated[
        list[str] | None, typer.Option(metavar="leak|shortcut", help="Go on in spite of this finding.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the settings, and change nothing.")] = False,
    wait: Wait = False,
    json: AsJson = False,
) -> None:
    """Audit the data, sweep, test the best model and put it before the gate.

    The options are saved in params.yaml, and hold for later runs.
    """
    result = output.enter(context.obj).retrain(
        detector=detector, preset=preset, set=assignments or (), accept=accept, dry_run=dry_run, wait=wait
    )
    if json:
        output.as_json(result)
    elif dry_run:
        from ruamel.yaml import YAML

        (yaml := YAML()).default_flow_style = None
        yaml.dump(result["params"], output.results.file)
        output.line("# {combinations} combinations from {trainings} trainings, on {videos} videos".format(**result))
    else:
        _show_retrain(result)


def demo(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path("reelgate-demo"),
    draw: Annotated[bool, typer.Option("--draw", help="Only draw the clips, for the tutorial.")] = False,
    json: AsJson = False,
) -> None:
    """Run the whole loop on generated clips, up to a served verdict."""
    if draw:
        from reelgate.demo import footage

        footage.draw(context.obj / folder)
        return output.line(f"The dataset is in {folder / 'footage'}, and two more clips are in {folder / 'new'}")
    Workspace(context.obj / folder).init()
    workspace = output.enter(context.obj / folder)
    from reelgate.demo.run import CAVEAT, run_demo

    result = run_demo(workspace)
    if json:
        return output.as_json(dict(result, note=CAVEAT))
    _show_retrain(result)
    for label, verdict in result["verdicts"].items():
        output.line(f"The service calls a new {label} clip {verdict} (score {result['scores'][label]:.2f})")
    output.line(CAVEAT, "yellow")


def _show_retrain(result: Run) -> None:
    test, model = result["test"], result["model"]
    marks = "".join(f" (with an accepted {kind})" for kind in test["accepted"])
    marks += " (its fakes are made up: twins of the real videos)" * test.get("made_up_fakes", False)
    output.line(
        f"\n{model}: test AUC {figure(test['auc'], test['auc_interval'])} on {test['videos']} videos{marks}",
        "bold",
    )
    show_decision(result)
    if result["promoted"]:
        output.line(f"{model} is now in production")
    elif result["production"] != model:
        output.line(f"{model} stays a candidate. To override: reelgate promote {model} --force --reason TEXT")
    output.line(f"Report: {result['report']}")
