"""Commands that keep a workspace running: schedules, the remote, the disk and a check of everything."""

from dataclasses import asdict
from typing import Annotated, Literal

import typer

from reelgate.cli import output
from reelgate.cli.output import AsJson, Wait
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.lock import locked
from reelgate.components.registry.registry import Registry

STYLES = {"ok": "", "warning": "yellow", "problem": "red"}


def schedule(
    context: typer.Context,
    now: Annotated[Literal["reevaluate", "retrain", "monitor"] | None, typer.Option(help="Run one job once.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Of the local Prefect server.")] = 4200,
    check: Annotated[bool, typer.Option("--check", help="Only tell, by the status, whether it is alive.")] = False,
) -> None:
    """Re-evaluate, retrain and look for drift at the times in params.yaml."""
    workspace = output.enter(context.obj)
    from reelgate.components.operations import heartbeat
    from reelgate.flows import deployments

    if check:
        if not (health := heartbeat.health(workspace)) or not health["alive"]:
            raise ReelgateError(" ".join(health["problems"] if health else []) or "No schedule is running. Start it.")
        return output.line(f"The schedule is alive, and was last heard from at {health['seen']}")
    if now:
        return deployments.run_now(workspace, now)
    deployments.schedule(workspace, port)


def push(
    context: typer.Context,
    take_over: Annotated[bool, typer.Option("--take-over", help="Publish from this workspace from now on.")] = False,
    wait: Wait = False,
) -> None:
    """Send the data and the registry to the DVC remote."""
    workspace = output.enter(context.obj)
    from reelgate.components.data.dvc import Dvc
    from reelgate.components.operations.takedown import push_data
    from reelgate.components.registry.publisher import NOT_PUBLISHER, publishes
    from reelgate.components.registry.remote_copy import publish

    Dvc(workspace).require_remote()
    place = publish(Registry(workspace), take_over, hasty=True)
    with locked(workspace, "push", wait):
        workspace.commit("Settings")
        push_data(workspace)
    output.line("Pushed the data" + (f", and published the registry at {place.url}" if place else ""))
    if not publishes(workspace):
        output.line(NOT_PUBLISHER, "yellow")


def pull(
    context: typer.Context,
    force: Annotated[bool, typer.Option("--force", help="Set this registry aside if it has its own changes.")] = False,
    wait: Wait = False,
) -> None:
    """Fetch the data and the registry from the DVC remote, as after a git clone."""
    workspace = output.enter(context.obj)
    from reelgate.components.data.dvc import Dvc
    from reelgate.components.data.erasure import erase_files
    from reelgate.components.data.takedowns import Takedowns
    from reelgate.components.operations.scaffold import link_code
    from reelgate.components.registry import remote_copy
    from reelgate.components.registry.takedown_records import exchange_takedowns
    from reelgate.components.registry.warnings import missing

    (dvc := Dvc(workspace)).require_remote()
    with locked(workspace, "pull", wait):
        link_code(workspace)
        if place := remote_copy.place_of(workspace):
            remote_copy.pull(Registry(workspace), place.hasty(), force)
            exchange_takedowns(workspace, place.hasty(), send=False)
        try:
            dvc.run("pull", "--allow-missing")
        finally:
            if (takedowns := Takedowns.of(workspace)).ids:
                erase_files(workspace, takedowns)
    state = (registry := Registry(workspace)).read()
    if gone := missing(registry, state if place else state | {"models": {}}):  # other remotes hold no models
        raise ReelgateError(
            f"The remote lacks {gone}. Run 'reelgate push' where the data was last changed. If that workspace is gone, "
            "check out data/ from a commit that was pushed, and pull again."
        )
    output.line(f"Pulled. Production: {state['production'] or 'none'}")


def recover(
    context: typer.Context,
    accept_loss: Annotated[bool, typer.Option("--accept-loss", help="Go on without what cannot be found.")] = False,
    wait: Wait = False,
) -> None:
    """Bring back missing or damaged data and models from the cache, the remote and your originals."""
    registry = Registry(workspace := output.enter(context.obj))
    from reelgate.components.operations.scaffold import link_code
    from reelgate.components.registry import recovery

    with locked(workspace, "recover", wait):
        link_code(workspace)
        if not (lost := recovery.recover(registry)):
            return output.line(f"All is whole. Production: {registry.read()['production'] or 'none'}")
        if not accept_loss:
            raise ReelgateError(
                f"These are in no cache or remote: {lost}.\nIf you have a backup, copy its data/ and "
                "registry/ here and run this again. If not, 'reelgate recover --accept-loss' goes on "
                "without them."
            )
        recovery.write_off(registry, lost)
    output.line(f"Given up for lost: {lost}. The history and the takedowns are kept.", "yellow")
    output.line("Add the datasets again with 'reelgate data add', and retrain. 'reelgate data versions' names them")


def clean(
    context: typer.Context,
    days: Annotated[int, typer.Option(min=0, help="Keep whatever is younger.")] = 30,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much.")] = False,
    wait: Wait = False,
    json: AsJson = False,
) -> None:
    """Remove old caches and trials. Models, data and the history stay."""
    workspace = output.enter(context.obj)
    from reelgate.components.operations import clean

    with locked(workspace, "clean", wait):
        freed = clean.clean(workspace, days, dry_run)
    if json:
        return output.as_json({"bytes": freed, "removed": not dry_run})
    output.table(["", "MiB"], ([kind, f"{size / 2**20:,.0f}"] for kind, size in freed.items()))
    output.line("Nothing was removed" if dry_run else f"Freed {sum(freed.values()) / 2**20:,.0f} MiB")


def doctor(context: typer.Context, json: AsJson = False) -> None:
    """Check the GPU, codecs, disk, stored files, weights, remote, Ray and Prefect. A problem gives the status 1."""
    try:
        workspace = output.enter(context.obj)
    except ReelgateError:
        workspace = None
    from reelgate.components.operations.doctor import examine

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
