"""Commands that correct, move and erase data."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from reelgate.cli import output
from reelgate.cli.datasets import VideoName, changing, open_store, show_sides
from reelgate.cli.output import AsJson, Wait
from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.lock import locked
from reelgate.components.common.progress import say
from reelgate.components.data.manifest import of_dataset
from reelgate.components.registry.registry import Registry

if TYPE_CHECKING:
    from reelgate.components.data.takedown_plan import Plan

Reason = Annotated[str, typer.Option(help="It is kept in the history.")]
BEYOND_REACH = [
    "Your own files, the inbox included.",
    "Backups, and old object versions in a versioned bucket.",
    "Clones, until they run 'reelgate pull'.",
    "The names of the files, in earlier score tables and in the service's log.",
]


def remove(context: typer.Context, name: str, wait: Wait = False) -> None:
    """Take a dataset out of the current data. Earlier versions keep it."""
    with changing(context, "data remove", wait) as store:
        of_dataset(videos := store.current(), name)
        version = store.split_and_save([video for video in videos if video.dataset != name], f"remove {name}")
    output.line(f"Removed '{name}'; the data is at {version.name}")


def restore(
    context: typer.Context, version: Annotated[str, typer.Argument(help="Such as d2.")], wait: Wait = False
) -> None:
    """Go back to an earlier data version. The versions since are kept."""
    with changing(context, "data restore", wait) as store:
        restored = store.restore(version)
    output.line(f"The data is as it was in {version}, and is at {restored.name}")


def relabel(
    context: typer.Context, file: VideoName, label: Literal["real", "fake"], reason: Reason = "", wait: Wait = False
) -> None:
    """Correct a video's label, as a new data version."""
    with changing(context, "data relabel", wait) as store:
        from reelgate.components.data.lookup import identify

        content_id = identify(videos := store.current(), file)
        wrong = next((video for video in videos if video.id == content_id and video.label != label), None)
        version = store.relabel(content_id, label)
        if wrong:
            details = {"id": content_id, "path": wrong.path, "label": label, "data": version.name}
            Registry(store.workspace).record("relabel", None, reason, **details)
    output.line(f"{file} is labelled {label}; the data is at {version.name}")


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
    with changing(context, "data move", wait) as store:
        from reelgate.components.data import holdout_move

        moved = holdout_move.move(store, holdout, share, method or ())
        words = f"{count(moved.videos, 'video')} went from '{holdout}' to '{moved.dataset}'"
        Registry(store.workspace).record("move", None, words + (f": {reason}" if reason else ""), dataset=holdout)
    if json:
        return output.as_json(asdict(moved) | {"version": moved.version.name})
    output.line(f"{words}; the data is at {moved.version.name}", "bold")
    for name in (moved.dataset, holdout):
        if videos := [video for video in store.as_audited() if video.dataset == name]:
            show_sides(videos)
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
    store = open_store(context)
    from reelgate.components.data.takedown_plan import plan_takedown
    from reelgate.components.operations import takedown

    registry = Registry(store.workspace)
    with locked(store.workspace, "data purge", wait):
        if not dry_run:
            takedown.gather(store)
        plan = plan_takedown(store, names)
        receipt = _receipt(plan, registry) | {"dry_run": dry_run, "reason": reason}
        if not (dry_run or yes):
            say("\n".join([*sorted({video.path for video in plan.videos}), *map(str, plan.kept)]))
            if not output.confirm(f"Erase {count(len(plan.takedown.ids), 'video')} for good?"):
                raise ReelgateError("Nothing was erased. Answer yes, or give --yes.")
        if not dry_run:
            erased = takedown.carry_out(store, plan.takedown, names, reason)
            receipt |= {"erased": erased.places, "unreached": erased.unreached}
            receipt |= {"version": erased.version and erased.version.name}
    output.as_json(receipt) if json else _show_receipt(receipt)
    raise typer.Exit(int(bool(receipt["unreached"])))


def _receipt(plan: "Plan", registry: Registry) -> dict[str, Any]:
    return {
        "time": plan.takedown.time,
        "ids": plan.takedown.ids,
        "videos": sorted({video.path for video in plan.videos}),
        "review": [str(file) for file in plan.kept],
        "people": plan.takedown.keys,
        "related": sorted({video.path for video in plan.related}),
        "related_groups": sorted({video.group for video in plan.related}),
        "models": registry.made_from(*plan.takedown.ids),
        "production": registry.read()["production"],
        "erased": {},
        "unreached": {},
        "version": None,
        "beyond_reach": BEYOND_REACH,
    }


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
