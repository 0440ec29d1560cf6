"""Commands that add and inspect datasets."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from reelgate.api.results import Dataset
from reelgate.cli import output
from reelgate.cli.output import AsJson, Wait
from reelgate.components.common.errors import count, some
from reelgate.components.common.tables import export
from reelgate.components.data.manifest import LABELS, SPLITS
from reelgate.components.operations import listings

VideoName = Annotated[str, typer.Argument(metavar="FILE", help="The file, the end of its path, or its id.")]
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
    added = output.enter(context.obj).add(
        name,
        path,
        role=role,
        include=include,
        label=label,
        fake_is={"0": 0, "1": 1}.get(fake_is or ""),  # type: ignore[arg-type]
        split=split,
        lists=lists,
        val_share=val_share,
        test_share=test_share,
        pictures=pictures,
        dry_run=dry_run,
        wait=wait,
    )
    if json:
        return output.as_json({field: value for field, value in added.items() if field != "rows"})
    ending = f"the data is at {added.version}" if added.version else "nothing was copied or changed"
    output.line(f"{count(added.new, 'new video')}, read as {added.layout}; {ending}", "bold")
    show_splits(added)
    if methods := added.methods.items():
        output.line("Fakes by method: " + ", ".join(f"{method} {number:,}" for method, number in methods))
    for note in added.notes:
        output.line(note, "yellow")


def list_datasets(context: typer.Context, json: AsJson = False) -> None:
    """List the datasets."""
    listed = output.listing(context.obj, listings.datasets)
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
    dataset = output.enter(context.obj).show(name)
    if json:
        output.as_json(dataset)
    elif csv:
        export(output.results.file, listings.VIDEO_COLUMNS, dataset["rows"])
        output.results.file.flush()
    else:
        show_splits(dataset)


def validate(context: typer.Context, name: str, wait: Wait = False, json: AsJson = False) -> None:
    """Audit a dataset. The status is 1 if a finding would stop a run."""
    audit = output.enter(context.obj).validate(name, wait=wait)
    if json:
        output.as_json(audit)
    else:
        for finding in sorted(audit.findings, key=lambda finding: not finding.blocking)[:SHOWN]:
            output.line(f"{finding.kind}: {finding.message}", "red" if finding.blocking else "yellow")
        verdict = "is fit to use" if audit.ok else "would stop a run"
        output.line(f"'{name}' {verdict}, with {count(len(audit.findings), 'finding')}. See {audit.report}", "bold")
    raise typer.Exit(int(not audit.ok))


def where_used(context: typer.Context, file: VideoName, json: AsJson = False) -> None:
    """Name each model that was trained or validated on a video."""
    found = output.enter(context.obj).where_used(file)
    if json:
        return output.as_json(found)
    if not (used := found.models):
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
    listed = output.listing(context.obj, listings.data_versions)
    if json:
        return output.as_json(listed)
    output.table(["version", "time", "videos", "change"], (list(version.values()) for version in listed))


def show_splits(dataset: Dataset) -> None:
    output.line("{name} ({role}): {videos} videos, {real} real and {fake} fake, in {groups} groups".format(**dataset))
    rows = dataset["rows"]
    splits = {split or "set aside": [row for row in rows if row["split"] == split] for split in (*SPLITS, "")}
    output.table(
        ["", *LABELS, "groups"],
        (
            [
                split,
                *(sum(row["label"] == label for row in own) for label in LABELS),
                len({row["group"] for row in own}),
            ]
            for split, own in splits.items()
            if own
        ),
    )
    for reason in sorted({row["aside"] for row in rows} - {""}):
        output.line(f"Set aside, {reason} ({some([row['path'] for row in rows if row['aside'] == reason])})", "yellow")
