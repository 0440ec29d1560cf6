"""Commands that add, inspect and change datasets."""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from reelgate.cli import output
from reelgate.cli.output import AsJson
from reelgate.components.common.errors import ReelgateError, count, some
from reelgate.components.common.lock import locked
from reelgate.components.common.tables import export
from reelgate.components.data.manifest import LABELS, SPLITS, Video, of_dataset, summary

if TYPE_CHECKING:
    from reelgate.components.data.store import Store

app = typer.Typer(no_args_is_help=True, help="Add, inspect and change datasets.")
VideoName = Annotated[str, typer.Argument(metavar="FILE", help="The file, the end of its path, or its id.")]
COLUMNS = ["path", "label", "group", "method", "split", "aside", "id"]
SHOWN = 20


@app.command()
def add(
    context: typer.Context,
    name: str,
    path: Annotated[Path, typer.Argument(help="A folder, or a CSV or JSON manifest.")],
    role: Annotated[Literal["train", "holdout"] | None, typer.Option(help="A holdout is never trained on.")] = None,
    include: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Take only paths that match.")] = None,
    label: Annotated[Literal["real", "fake"] | None, typer.Option(help="For files that are all of one kind.")] = None,
    fake_is: Annotated[Literal["0", "1"] | None, typer.Option(help="For a manifest with numbers as labels.")] = None,
    split: Annotated[
        Literal["own", "groups", "official"],
        typer.Option(help="own: your folders or column if any, else by group. groups: ignore yours."),
    ] = "own",
    lists: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the official split's lists are.")] = None,
    val_share: Annotated[float, typer.Option(min=0.01, max=0.45, help="Of the new videos.")] = 0.2,
    test_share: Annotated[float, typer.Option(min=0.01, max=0.45, help="Of the new videos.")] = 0.2,
    json: AsJson = False,
) -> None:
    """Add a dataset, or more videos to one, as a new data version."""
    store = _store(context)
    from reelgate.components.data.adding import add_dataset
    from reelgate.components.data.layouts.listing import Request
    from reelgate.components.release import sufficiency
    from reelgate.flows.settings import read_settings

    policy = read_settings(store.workspace).policy
    shares = {"train": 1 - val_share - test_share, "val": val_share, "test": test_share}
    with locked(store.workspace, "data add"), tempfile.TemporaryDirectory(dir=store.workspace.state) as scratch:
        request = Request(
            name,
            path.parent.resolve() / path.name if path.is_file() else path.resolve(),
            Path(scratch),
            include or (),
            label or "",
            fake_is or "",
            split == "official",
            lists,
        )
        added = add_dataset(store, request, role, ignore_given=split == "groups", shares=shares)
    if too_small := sufficiency.warning(store.current(), policy, test_share):
        added.notes.append(too_small)
    videos = of_dataset(store.as_audited(), name)
    if json:
        return output.as_json(summary(videos) | asdict(added) | {"version": added.version.name})
    output.line(
        f"{count(added.new, 'new video')}, read as {added.layout}; the data is at {added.version.name}",
        "bold",
    )
    _show(videos)
    for note in added.notes:
        output.line(note, "yellow")


@app.command("list")
def list_datasets(context: typer.Context, json: AsJson = False) -> None:
    """List the datasets."""
    videos = _store(context).as_audited()
    listed = [summary(of_dataset(videos, name)) for name in sorted({video.dataset for video in videos})]
    if json:
        return output.as_json(listed)
    columns = ["name", "role", "layout", "videos", "real", "fake", "groups", "set_aside"]
    output.table(columns, ([dataset[column] for column in columns] for dataset in listed))


@app.command()
def show(
    context: typer.Context,
    name: str,
    csv: Annotated[bool, typer.Option("--csv", help="A row for each video.")] = False,
    json: AsJson = False,
) -> None:
    """Show how a dataset is split, and what is set aside."""
    videos = of_dataset(_store(context).as_audited(), name)
    rows = [{column: getattr(video, column) for column in COLUMNS} for video in videos]
    if json:
        output.as_json(summary(videos) | {"rows": rows})
    elif csv:
        export(output.results.file, COLUMNS, rows)
        output.results.file.flush()
    else:
        _show(videos)


@app.command()
def validate(context: typer.Context, name: str, json: AsJson = False) -> None:
    """Audit a dataset. The status is 1 if a finding would stop a run."""
    store = _store(context)
    workspace, everything = store.workspace, store.current()
    videos = of_dataset(everything, name)
    from reelgate.components.data import auditing
    from reelgate.components.data.clip_cache import ClipCache
    from reelgate.components.data.findings import page as page_of
    from reelgate.components.data.measures import measure
    from reelgate.flows.settings import read_settings

    settings = read_settings(workspace)
    clips = ClipCache(workspace, settings.sweep)
    with locked(workspace, "data validate"):
        audit = auditing.audit_and_report(clips, everything, measure(videos, clips, []), settings.audit, name)
    page = page_of(workspace, name)
    if json:
        output.as_json({"ok": not audit.blocking, "findings": [asdict(f) for f in audit.findings], "report": str(page)})
    else:
        for finding in sorted(audit.findings, key=lambda finding: not finding.blocking)[:SHOWN]:
            output.line(f"{finding.kind}: {finding.message}", "red" if finding.blocking else "yellow")
        verdict = "would stop a run" if audit.blocking else "is fit to use"
        output.line(f"'{name}' {verdict}, with {count(len(audit.findings), 'finding')}. See {page}", "bold")
    raise typer.Exit(int(bool(audit.blocking)))


@app.command()
def remove(context: typer.Context, name: str) -> None:
    """Take a dataset out of the current data. Earlier versions keep it."""
    store = _store(context)
    with locked(store.workspace, "data remove"):
        videos = store.current()
        of_dataset(videos, name)
        version = store.split_and_save([video for video in videos if video.dataset != name], f"remove {name}")
    output.line(f"Removed '{name}'; the data is at {version.name}")


@app.command()
def relabel(context: typer.Context, file: VideoName, label: Literal["real", "fake"]) -> None:
    """Correct a video's label, as a new data version."""
    store = _store(context)
    from reelgate.components.data.purging import identify

    with locked(store.workspace, "data relabel"):
        version = store.relabel(identify(store.current(), file), label)
    output.line(f"{file} is labelled {label}; the data is at {version.name}")


@app.command()
def purge(
    context: typer.Context,
    file: VideoName,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Erase a video from every data version, cache and remote. Your original is not touched."""
    store = _store(context)
    from reelgate.components.data import purging
    from reelgate.components.release.registry import Registry

    with locked(store.workspace, "data purge"):
        known = purging.every_video(store)
        content_id = purging.identify(known, file)
        if not yes and not output.confirm(f"Erase {some([v.path for v in known if v.id == content_id])} for good?"):
            raise ReelgateError("Nothing was erased. Answer yes, or give --yes.")
        purged = purging.purge(store, content_id)
    remotes = "".join(f" and the remote '{name}'" for name in purged.remotes)
    output.line(f"Erased from the workspace{remotes}; the data is at {purged.version.name}")
    if models := Registry(store.workspace).made_from(content_id):
        output.line(f"It was used to make {', '.join(models)}. Retrain for a model without it.", "yellow")
    if purged.related:
        output.line(f"Its group still has {some(purged.related)}, which may show the same person.", "yellow")


@app.command("where-used")
def where_used(context: typer.Context, file: VideoName, json: AsJson = False) -> None:
    """Name each model that was trained or validated on a video."""
    store = _store(context)
    from reelgate.components.release import lineage
    from reelgate.components.release.registry import Registry

    registry = Registry(store.workspace)
    used = lineage.where_used(registry, content_id := lineage.identify_used(registry, file))
    if json:
        return output.as_json({"file": file, "id": content_id, "models": used})
    if not used:
        return output.line(f"No model was trained or validated on {file}")
    output.table(
        ["model", "split", "label then", ""],
        (
            [
                m["model"],
                m["split"] or "",
                m["label"] or "",
                "production" if m["production"] else "once live" * m["was_live"],
            ]
            for m in used
        ),
    )


@app.command()
def versions(context: typer.Context, json: AsJson = False) -> None:
    """List the data versions."""
    listed = [asdict(version) for version in _store(context).versions()]
    if json:
        return output.as_json(listed)
    output.table(["version", "time", "videos", "change"], (list(version.values()) for version in listed))


@app.command()
def restore(context: typer.Context, version: Annotated[str, typer.Argument(help="Such as d2.")]) -> None:
    """Go back to an earlier data version. The versions since are kept."""
    store = _store(context)
    with locked(store.workspace, "data restore"):
        restored = store.restore(version)
    output.line(f"The data is as it was in {version}, and is at {restored.name}")


def _store(context: typer.Context) -> "Store":
    workspace = output.enter(context.obj)
    from reelgate.components.data.store import Store

    return Store(workspace)


def _show(videos: Sequence[Video]) -> None:
    output.line(
        "{name} ({role}): {videos} videos, {real} real and {fake} fake, in {groups} groups".format(**summary(videos))
    )
    sides = {split or "set aside": [video for video in videos if video.split == split] for split in (*SPLITS, "")}
    output.table(
        ["", *LABELS, "groups"],
        (
            [side, *(sum(v.label == label for v in own) for label in LABELS), len({v.group for v in own})]
            for side, own in sides.items()
            if own
        ),
    )
    for reason in sorted({video.aside for video in videos} - {""}):
        output.line(f"Set aside, {reason} ({some([v.path for v in videos if v.aside == reason])})", "yellow")
