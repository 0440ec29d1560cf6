"""Commands that keep a workspace running: schedules, the remote, the disk and a check of everything."""

from dataclasses import asdict
from typing import Annotated, Literal

import typer

from reelgate.cli import output
from reelgate.cli.output import AsJson
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.lock import locked
from reelgate.components.release.registry import Registry

STYLES = {"ok": "", "warning": "yellow", "problem": "red"}


def schedule(
    context: typer.Context,
    now: Annotated[Literal["reevaluate", "retrain", "monitor"] | None, typer.Option(help="Run one job once.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Of the local Prefect server.")] = 4200,
) -> None:
    """Re-evaluate, retrain and look for drift at the times in params.yaml."""
    workspace = output.enter(context.obj)
    from reelgate.flows import scheduling

    if now:
        return scheduling.run_now(workspace, now)
    scheduling.schedule(workspace, port)


def push(
    context: typer.Context,
    take_over: Annotated[bool, typer.Option("--take-over", help="Publish from this clone from now on.")] = False,
) -> None:
    """Send the data and the registry to the DVC remote."""
    workspace = output.enter(context.obj)
    from reelgate.components.data.dvc import Dvc
    from reelgate.components.release.sharing import publish, publishes

    (dvc := Dvc(workspace)).require_remote()
    place = publish(Registry(workspace), take_over, hasty=True)
    with locked(workspace, "push"):
        workspace.commit("Settings")
        dvc.run("push")
    output.line("Pushed the data" + (f", and published the registry at {place.url}" if place else ""))
    if not publishes(workspace):
        output.line("Another workspace publishes the registry. --take-over makes it this one", "dim")


def pull(
    context: typer.Context,
    force: Annotated[bool, typer.Option("--force", help="Set this registry aside if it has its own changes.")] = False,
) -> None:
    """Fetch the data and the registry from the DVC remote, as after a git clone."""
    workspace = output.enter(context.obj)
    from reelgate.components.data.dvc import Dvc
    from reelgate.components.release import sharing
    from reelgate.flows.scaffold import link_code

    (dvc := Dvc(workspace)).require_remote()
    with locked(workspace, "pull"):
        link_code(workspace)
        if place := sharing.place_of(workspace):
            sharing.pull(Registry(workspace), place.hasty(), force)
        dvc.run("pull", "--allow-missing")
    output.line(f"Pulled. Production: {Registry(workspace).read()['production'] or 'none'}")


def clean(
    context: typer.Context,
    days: Annotated[int, typer.Option(min=0, help="Keep whatever is younger.")] = 30,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much.")] = False,
    json: AsJson = False,
) -> None:
    """Remove old caches and trials. Models, data and the history stay."""
    workspace = output.enter(context.obj)
    from reelgate.flows import cleaning

    with locked(workspace, "clean"):
        freed = cleaning.clean(workspace, days, dry_run)
    if json:
        return output.as_json({"bytes": freed, "removed": not dry_run})
    output.table(["", "MiB"], ([kind, f"{size / 2**20:,.0f}"] for kind, size in freed.items()))
    output.line("Nothing was removed" if dry_run else f"Freed {sum(freed.values()) / 2**20:,.0f} MiB")


def doctor(context: typer.Context, json: AsJson = False) -> None:
    """Check the GPU, codecs, disk, weights, remote, Ray and Prefect. The status is 1 if one has a problem."""
    try:
        workspace = output.enter(context.obj)
    except ReelgateError:
        workspace = None
    from reelgate.flows.doctor import examine

    checks = []
    for check in examine(workspace):
        checks.append(check)
        if not json:
            output.line(f"{check.name:<9}{check.status:<9}{check.found}", STYLES[check.status])
            if check.fix:
                output.line(f"{'':<18}{check.fix}", "dim")
    ok = all(check.status != "problem" for check in checks)
    if json:
        output.as_json({"ok": ok, "checks": [asdict(check) for check in checks]})
    raise typer.Exit(int(not ok))
