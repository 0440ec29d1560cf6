"""Commands that correct, move and erase data."""

from contextlib import suppress
from typing import Annotated, Any, Literal

import typer

from reelgate.cli import output
from reelgate.cli.datasets import VideoName, show_splits
from reelgate.cli.output import AsJson, Wait
from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.progress import say

Reason = Annotated[str, typer.Option(help="It is kept in the history.")]


def remove(context: typer.Context, name: str, wait: Wait = False) -> None:
    """Take a dataset out of the current data. Earlier versions keep it."""
    output.line(f"Removed '{name}'; the data is at {output.enter(context.obj).remove(name, wait=wait)}")


def restore(
    context: typer.Context, version: Annotated[str, typer.Argument(help="Such as d2.")], wait: Wait = False
) -> None:
    """Go back to an earlier data version. The versions since are kept."""
    restored = output.enter(context.obj).restore(version, wait=wait)
    output.line(f"The data is as it was in {version}, and is at {restored}")


def relabel(
    context: typer.Context, file: VideoName, label: Literal["real", "fake"], reason: Reason = "", wait: Wait = False
) -> None:
    """Correct a video's label, as a new data version."""
    version = output.enter(context.obj).relabel(file, label, reason=reason, wait=wait)
    output.line(f"{file} is labelled {label}; the data is at {version}")


def move(
    context: typer.Context,
    holdout: str,
    share: Annotated[
        float | None, typer.Option(min=0.001, max=1, help="Of its groups. By default half, or all with --method.")
    ] = None,
    method: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only groups with such fakes.")] = None,
    reason: Reason = "",
    wait: Wait = False,
    json: AsJson = False,
) -> None:
    """Take whole groups from a holdout into training. The rest stays the holdout."""
    workspace = output.enter(context.obj)
    moved = workspace.move(holdout, share=share, methods=method or (), reason=reason, wait=wait)
    if json:
        return output.as_json(moved)
    words = f"{count(moved.videos, 'video')} went from '{holdout}' to '{moved.dataset}'"
    output.line(f"{words}; the data is at {moved.version}", "bold")
    show_splits(workspace.show(moved.dataset))
    with suppress(ReelgateError):  # all of it may have moved
        show_splits(workspace.show(holdout))
    for note in moved.notes:
        output.line(note, "yellow")


def purge(
    context: typer.Context,
    names: Annotated[list[str], typer.Argument(metavar="FILE|GROUP...", help="Files, paths, ids, groups or people.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List it all, and erase nothing.")] = False,
    reason: Reason = "",
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    wait: Wait = False,
    json: AsJson = False,
) -> None:
    """Erase footage from every data version, cache, remote and review, and refuse it from then on."""
    receipt = output.enter(context.obj).purge(
        *names, reason=reason, dry_run=dry_run, wait=wait, confirm=None if yes else _confirm
    )
    output.as_json(receipt) if json else _show_receipt(receipt)
    raise typer.Exit(int(bool(receipt.unreached)))


def _confirm(receipt: dict[str, Any]) -> bool:
    say("\n".join([*receipt["videos"], *receipt["review"]]))
    return output.confirm(f"Erase {count(len(receipt['ids']), 'video')} for good?")


def _show_receipt(receipt: dict[str, Any]) -> None:
    def section(title: str, lines: list[str], style: str = "") -> None:
        if lines:
            output.line(title, style or "bold")
            output.line("\n".join(f"  {line}" for line in lines))

    files = [*receipt["videos"], *receipt["review"]] or ["Nothing that the workspace holds"]
    why = f" ({receipt['reason']})" if receipt["reason"] else ""
    section("Would be erased:" if receipt["dry_run"] else f"Erased at {receipt['time']}{why}:", files)
    section("From:", [f"{place}: {count(number, 'file')}" for place, number in receipt["erased"].items()])
    section(
        "Refused from then on:", ["This footage, in any format", *(f"Any video of {key}" for key in receipt["people"])]
    )
    section(
        "NOT ERASED. Once these can be reached, run 'reelgate push':",
        [f"The remote '{name}': {cause}" for name, cause in receipt["unreached"].items()],
        "red",
    )
    section("Beyond reach:", receipt["beyond_reach"])
    models = [model + ", which is in production" * (model == receipt["production"]) for model in receipt["models"]]
    section("Models that were made from it. Retrain for one without:", models, "yellow")
    groups = ", ".join(receipt["related_groups"])
    section(f"These stay, and may show the same person. Their groups are {groups}:", receipt["related"], "yellow")
    if receipt["dry_run"] or receipt["version"]:
        output.line("Nothing was erased" if receipt["dry_run"] else f"The data is at {receipt['version']}")
