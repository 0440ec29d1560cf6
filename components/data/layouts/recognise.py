"""Try each layout on a folder or a manifest."""

from reelgate.components.common.errors import ReelgateError, count, some
from reelgate.components.data.layouts import celeb_df, dfdc, faceforensics, folders, table, wild_deepfake
from reelgate.components.data.layouts.listing import Listing, Request

# The most particular first. Each answers None if the files are not its kind.
LAYOUTS = [
    table.read_named,
    faceforensics.read,
    celeb_df.read,
    dfdc.read,
    wild_deepfake.read,
    table.read_found,
]


def recognise(request: Request) -> Listing:
    root = request.root
    if not root.exists():
        raise ReelgateError(f"{root} does not exist. Name a dataset's folder or a manifest file.")
    listing = next((found for read in LAYOUTS if (found := read(request))), None) or folders.read(request)
    listed = {entry.path for entry in listing.entries}
    skipped = [
        file.name
        for file in request.media
        if file not in listed and file.parent not in listed and request.includes(file) and "masks" not in file.parts
    ]
    if skipped:
        listing.notes.append(f"{count(len(skipped), 'file')} left out for want of a label: {some(skipped)}")
    listing.entries = [entry for entry in listing.entries if request.includes(entry.path)]
    if not listing.entries:
        advice = f"Nothing matches --include {' '.join(request.include)}." if listed else "Check the download."
        raise ReelgateError(f"No videos to add from {root}. {advice}")
    if request.label and (other := next((e for e in listing.entries if e.label != request.label), None)):
        raise ReelgateError(f"{other.path} is labelled {other.label}, not {request.label}. Leave out --label.")
    if request.official and not listing.has_official_split:
        raise ReelgateError(f"{root} has no official split. Leave out --split official.")
    return listing
