"""Commands that make a workspace and train in it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from reelgate.cli import output
from reelgate.cli.judging import show_decision
from reelgate.cli.output import AsJson, Wait


def init(context: typer.Context, folder: Annotated[Path | None, typer.Argument(metavar="DIR")] = None) -> None:
    """Make a workspace."""
    from reelgate.components.operations import scaffold

    folder = context.obj / (folder or ".")
    made = scaffold.init(folder)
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
    workspace = output.enter(context.obj)
    from reelgate.components.settings.params import ParamsFile
    from reelgate.flows import launch

    file = ParamsFile(workspace.params)
    for key, value in {"detectors": detector, "preset": preset, "audit.accept": accept}.items():
        if value:
            file.set(key, value)
    file.assign(assignments or [])
    result = launch.describe(workspace, file) if dry_run else launch.launch(workspace, file, wait)
    if json:
        output.as_json(result)
    elif dry_run:
        file.yaml.default_flow_style = None
        file.yaml.dump(result["params"], output.results.file)
        output.line("# {combinations} combinations from {trainings} trainings, on {videos} videos".format(**result))
    else:
        _show_retrain(result)


def demo(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path("reelgate-demo"),
    json: AsJson = False,
) -> None:
    """Run the whole loop on generated clips, up to a served verdict."""
    from reelgate.components.operations import scaffold

    scaffold.init(context.obj / folder)
    workspace = output.enter(context.obj / folder)
    from reelgate.demo.run import CAVEAT, run_demo

    result = run_demo(workspace)
    if json:
        return output.as_json(result | {"note": CAVEAT})
    _show_retrain(result)
    for label, verdict in result["verdicts"].items():
        output.line(f"The service calls a new {label} clip {verdict} (score {result['scores'][label]:.2f})")
    output.line(CAVEAT, "yellow")


def _show_retrain(result: dict[str, Any]) -> None:
    from reelgate.components.common.pages import figure

    test, model = result["test"], result["model"]
    marks = "".join(f" (with an accepted {kind})" for kind in test["accepted"])
    marks += " (its fakes are made up: twins of the real videos)" * test.get("made_up_fakes", False)
    output.line(
        f"\n{model}: test AUC {figure(test['auc'], test['auc_interval'])} on {test['videos']} videos{marks}",
        "bold",
    )
    show_decision(result["gate"], result["rules"], result["summary"])
    if result["promoted"]:
        output.line(f"{model} is now in production")
    elif result["production"] != model:
        output.line(f"{model} stays a candidate. To override: reelgate promote {model} --force --reason TEXT")
    output.line(f"Report: {result['report']}")
