"""The DFDC Preview set: dataset.json gives each video's label, split and actors."""

from pathlib import PurePosixPath

from reelgate.components.data.layouts.cells import Row, rows_of
from reelgate.components.data.layouts.listing import Entry, Listing, Request


def read(request: Request) -> Listing | None:
    if not (lists := request.lists_with("dataset.json", "source video")):
        return None
    listing = Listing("dfdc-preview", [], has_official_split=True)
    for file in lists:
        listing.add_named(request, [_entry(row) for row in rows_of(file)], file.name)
    return listing


def _entry(row: Row) -> Entry:
    path, label = PurePosixPath(row.path), row.label()
    source = PurePosixPath(row.get("source video").replace("\\", "/") or path)
    # An original is called ACTOR_SCENE_TAKE.mp4.
    actor, donor = row.get("target id") or source.name.partition("_")[0], row.get("swapped id")
    return Entry(
        row.file.parent / path,
        label,
        path.parts[0] if label == "fake" and path.parts[1:] else "",
        (f"dfdcp:{actor}",),
        f"dfdcp:{donor}" if donor else "",
        footage=f"dfdcp:{source.stem}",
        given=row.split("set"),
    )
