"""Commands that add and inspect datasets."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from reelgate.cli import output
from reelgate.cli.output import AsJson, Wait
from reelgate.components.common.errors import count, some
from reelgate.components.common.lock import locked
from reelgate.components.common.tables import export
from reelgate.components.data.manifest import LABELS, SPLITS, Video, of_dataset, summary

if TYPE_CHECKING:
    from reelgate.components.data.store import Store

VideoName = Annotated[str, typer.Argument(metavar="FILE", help="The file, the end of its path, or its id.")]
COLUMNS = ["path", "label", "group", "method", "split", "aside", "id"]
SHOWN = 20


def add(
    context: typer.Context,
    name: str,
    path: Annotated[Path, typer.Argument(help="A folder, or a CSV or JSON manifest.")],
    role: Annotated[Literal["train", "holdout"] | None, typer.Option(help="A holdout is never trained on.")] = None,
    include: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Take only paths that match.")] = None,
    label: Annotated[Literal["real", "fake"] | None, typer.Option(help="For files that are all of one kind.")] = None,
    fake_is: Annotated[Literal["0", "1"] | None, typer.Option(help="Where labels are 0 and 1.")] = None,
    split: Annotated[
        Literal["own", "groups", "official"],
        typer.Option(help="own: your folders or column if any, else by group. groups: ignore yours."),
    ] = "own",
    lists: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the official split's lists are.")] = None,
    val_share: Annotated[float, typer.Option(min=0.01, max=0.45, help="Of the new videos.")] = 0.2,
    test_share: Annotated[float, typer.Option(min=0.01, max=0.45, help="Of the new videos.")] = 0.2,
    pictures: Annotated[
        Literal["auto", "frames", "stills"], typer.Option(help="Whether numbered pictures are the frames of videos.")
    ] = "auto",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show how it would be read and split.")] = False,
    wait: Wait = False,
    json: AsJson = False,
) -> None:
    """Add a dataset, or more videos to one, as a new data version."""
    store = open_store(context)
    from reelgate.components.data.add_dataset import add_dataset
    from reelgate.components.data.layouts.listing import Request
    from reelgate.components.gate import sample_size
    from reelgate.components.settings.sections import read_settings

    policy = read_settings(store.workspace).policy
    shares = {"train": 1 - val_share - test_share, "val": val_share, "test": test_share}
    with locked(store.workspace, "data add", wait), tempfile.TemporaryDirectory(dir=store.workspace.state) as scratch:
        request = Request(
            name,
            path.parent.resolve() / path.name if path.is_file() else path.resolve(),
            Path(scratch),
            include or (),
            label or "",
            fake_is or "",
            split == "official",
            lists,
            pictures,
        )
        added = add_dataset(store, request, role, ignore_given=split == "groups", shares=shares, dry_run=dry_run)
    everything = [*(video for video in store.current() if video.dataset != name), *added.videos]
    if too_small := sample_size.warning(everything, policy, test_share):
        added.notes.append(too_small)
    videos, version = (
        (of_dataset(store.as_audited(), name), added.version.name) if added.version else (added.videos, None)
    )
    methods = dict(sorted(Counter(video.method or "unnamed" for video in videos if video.fake).items()))
    if json:
        told = {field: getattr(added, field) for field in ("layout", "new", "absent", "notes", "left_out")}
        return output.as_json(summary(videos) | told | {"version": version, "methods": methods})
    ending = f"the data is at {version}" if version else "nothing was copied or changed"
    output.line(f"{count(added.new, 'new video')}, read as {added.layout}; {ending}", "bold")
    show_sides(videos)
    if methods:
        output.line("Fakes by method: " + ", ".join(f"{method} {number:,}" for method, number in methods.items()))
    for note in added.notes:
        output.line(note, "yellow")


def list_datasets(context: typer.Context, json: AsJson = False) -> None:
    """List the datasets."""
    videos = open_store(context).as_audited()
    listed = [summary(of_dataset(videos, name)) for name in sorted({video.dataset for video in videos})]
    if json:
        return output.as_json(listed)
    columns = ["name", "role", "layout", "videos", "real", "fake", "groups", "set_aside"]
    output.table(columns, ([dataset[column] for column in columns] for dataset in listed))


def show(
    context: typer.Context,
    name: str,
    csv: Annotated[bool, typer.Option("--csv", help="A row for each video.")] = False,
    json: AsJson = False,
) -> None:
    """Show how a dataset is split, and what is set aside."""
    videos = of_dataset(open_store(context).as_audited(), name)
    rows = [{column: getattr(video, column) for column in COLUMNS} for video in videos]
    if json:
        output.as_json(summary(videos) | {"rows": rows})
    elif csv:
        export(output.results.file, COLUMNS, rows)
        output.results.file.flush()
    else:
        show_sides(videos)


def validate(context: typer.Context, name: str, wait: Wait = False, json: AsJson = False) -> None:
    """Audit a dataset. The status is 1 if a finding would stop a run."""
    store = open_store(context)
    workspace, everything = store.workspace, store.current()
    videos = of_dataset(everything, name)
    from reelgate.components.data import audit_run
    from reelgate.components.data.clip_cache import ClipCache
    from reelgate.components.data.findings import page as page_of
    from reelgate.components.data.measures import measure
    from reelgate.components.settings.sections import read_settings

    settings = read_settings(workspace)
    clips = ClipCache(workspace, settings.sweep)
    with locked(workspace, "data validate", wait):
        store.mend()
        audit = audit_run.audit_and_report(clips, everything, measure(videos, clips, []), settings.audit, name)
    page = page_of(workspace, name)
    if json:
        output.as_json({"ok": not audit.blocking, "findings": [asdict(f) for f in audit.findings], "report": str(page)})
    else:
        for finding in sorted(audit.findings, key=lambda finding: not finding.blocking)[:SHOWN]:
            output.line(f"{finding.kind}: {finding.message}", "red" if finding.blocking else "yellow")
        verdict = "would stop a run" if audit.blocking else "is fit to use"
        output.line(f"'{name}' {verdict}, with {count(len(audit.findings), 'finding')}. See {page}", "bold")
    raise typer.Exit(int(bool(audit.blocking)))


def where_used(context: typer.Context, file: VideoName, json: AsJson = False) -> None:
    """Name each model that was trained or validated on a video."""
    store = open_store(context)
    from reelgate.components.registry import lineage
    from reelgate.components.registry.registry import Registry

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


def versions(context: typer.Context, json: AsJson = False) -> None:
    """List the data versions."""
    listed = [asdict(version) for version in open_store(context).versions()]
    if json:
        return output.as_json(listed)
    output.table(["version", "time", "videos", "change"], (list(version.values()) for version in listed))


@contextmanager
def changing(context: typer.Context, purpose: str, wait: bool) -> Iterator["Store"]:
    store = open_store(context)
    from reelgate.components.data.erasure import secure

    with locked(store.workspace, purpose, wait):
        secure(store)
        yield store


def open_store(context: typer.Context) -> "Store":
    workspace = output.enter(context.obj)
    from reelgate.components.data.store import Store

    return Store(workspace)


def show_sides(videos: Sequence[Video]) -> None:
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
