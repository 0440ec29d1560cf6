"""Commands that keep a workspace running: schedules, the remote, the disk and a check of everything."""

from typing import Annotated, Literal

import typer

from reelgate.api.workspace import Workspace
from reelgate.cli import output
from reelgate.cli.output import AsJson, Wait
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.registry.publisher import NOT_PUBLISHER

STYLES = {"ok": "", "warning": "yellow", "problem": "red"}


def schedule(
    context: typer.Context,
    now: Annotated[Literal["reevaluate", "retrain", "monitor"] | None, typer.Option(help="Run one job once.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Of the local Prefect server.")] = 4200,
    check: Annotated[bool, typer.Option("--check", help="Only tell, by the status, whether it is alive.")] = False,
) -> None:
    """Re-evaluate, retrain and look for drift at the times in params.yaml."""
    workspace = output.enter(context.obj)
    if not check:
        return workspace.schedule(now, port=port)
    from reelgate.components.operations.heartbeat import health

    if not (found := health(WorkspaceDir.find(workspace.path))) or not found["alive"]:
        raise ReelgateError(" ".join(found["problems"] if found else []) or "No schedule is running. Start it.")
    output.line(f"The schedule is alive, and was last heard from at {found['seen']}")


def push(
    context: typer.Context,
    take_over: Annotated[bool, typer.Option("--take-over", help="Publish from this workspace from now on.")] = False,
    wait: Wait = False,
) -> None:
    """Send the data and the registry to the DVC remote."""
    pushed = output.enter(context.obj).push(take_over=take_over, wait=wait)
    output.line("Pushed the data" + (f", and published the registry at {pushed.published}" if pushed.published else ""))
    if not pushed.publishes:
        output.line(NOT_PUBLISHER, "yellow")


def pull(
    context: typer.Context,
    force: Annotated[bool, typer.Option("--force", help="Set this registry aside if it has its own changes.")] = False,
    wait: Wait = False,
) -> None:
    """Fetch the data and the registry from the DVC remote, as after a git clone."""
    pulled = output.enter(context.obj).pull(force=force, wait=wait)
    output.line(f"Pulled. Production: {pulled.production or 'none'}")


def recover(
    context: typer.Context,
    accept_loss: Annotated[bool, typer.Option("--accept-loss", help="Go on without what cannot be found.")] = False,
    wait: Wait = False,
) -> None:
    """Bring back missing or damaged data and models from the cache, the remote and your originals."""
    recovered = output.enter(context.obj).recover(accept_loss=accept_loss, wait=wait)
    if not recovered.lost:
        return output.line(f"All is whole. Production: {recovered.production or 'none'}")
    output.line(f"Given up for lost: {recovered.lost}. The history and the takedowns are kept.", "yellow")
    output.line("Add the datasets again with 'reelgate data add', and retrain. 'reelgate data versions' names them")


def clean(
    context: typer.Context,
    days: Annotated[int, typer.Option(min=0, help="Keep whatever is younger.")] = 30,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much.")] = False,
    wait: Wait = False,
    json: AsJson = False,
) -> None:
    """Remove old caches and trials. Models, data and the history stay."""
    freed = output.enter(context.obj).clean(days=days, dry_run=dry_run, wait=wait)
    if json:
        return output.as_json(freed)
    output.table(["", "MiB"], ([kind, f"{size / 2**20:,.0f}"] for kind, size in freed.bytes.items()))
    output.line("Nothing was removed" if dry_run else f"Freed {sum(freed.bytes.values()) / 2**20:,.0f} MiB")


def doctor(context: typer.Context, json: AsJson = False) -> None:
    """Check the GPU, codecs, disk, stored files, weights, remote, Ray and Prefect. A problem gives the status 1."""
    if (workspace := Workspace(context.obj)).log:
        output.log_to(workspace.log)
    found = workspace.doctor()
    if json:
        output.as_json(found)
    for check in () if json else found.checks:
        output.line(f"{check.name:<9}{check.status:<9}{check.found}", STYLES[check.status])
        if check.fix:
            output.line(f"{'':<18}{check.fix}", "dim")
    raise typer.Exit(int(not found.ok))
