"""Try each layout on a folder or a manifest, and account for every file that it does not take."""

from dataclasses import replace
from pathlib import Path

from reelgate.components.common import plugins
from reelgate.components.common.errors import ReelgateError, count, some
from reelgate.components.data.layouts.listing import Entry, Listing, Request
from reelgate.components.data.layouts.words import CONTAINERS, NOT_SAMPLES
from reelgate.components.video.source import STILL_SUFFIXES, VIDEO_SUFFIXES

UNLABELLED, UNASKED, MASKS = "for want of a label", "by --include", "as masks or landmarks"
TWICE, UNKNOWN = "as the frames of a video that is here too", "since the name is not that of a video or a picture"
NO_MEDIA = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".md", ".npy", ".pkl", ".xml", ".yaml", ".py", ".pdf", ".wav"}


def recognise(request: Request) -> Listing:
    root = request.root
    if not root.exists():
        raise ReelgateError(f"{root} does not exist. Name a dataset's folder or a manifest file.")
    listing = _read(request)
    listing.entries = [
        e if e.frames or e.packed else replace(e, frames=request.recordings.get(e.path, ())) for e in listing.entries
    ]
    _leave_out(listing, request)
    if not listing.entries:
        advice = f"Nothing matches --include {' '.join(request.include)}." if request.include else "Check the download."
        raise ReelgateError(f"No videos to add from {root}. {advice}")
    if len(outside := listing.left_out.get(UNLABELLED, [])) > len(listing.entries):
        advice = "give --label for the rest" if listing.layout == "folders" else "name a manifest's own file"
        raise ReelgateError(
            f"{root} was read as {listing.layout}, which labels {count(len(listing.entries), 'video')} and leaves out "
            f"{len(outside):,}: {some(request.short(outside), 5)}. Add the parts one at a time, choose with --include, "
            f"or {advice}."
        )
    _check_label(listing, request)
    if request.official and not listing.has_official_split:
        raise ReelgateError(f"{root} has no official split. Leave out --split official.")
    if framed := [len(entry.frames) for entry in listing.entries if entry.frames]:
        told = f"{count(sum(framed), 'picture')} taken as the frames of {count(len(framed), 'video')}"
        listing.notes.append(told + ". If they are not, give --pictures stills" * (request.pictures == "auto"))
    for reason, files in listing.left_out.items():
        listing.notes.append(f"{count(len(files), 'file')} left out {reason}: {some(request.short(files))}")
    return listing


def _read(request: Request) -> Listing:
    """A layout answers None if the files are not its kind. Plug-ins come first, since our last takes any folder."""
    for plugin in plugins.outside(plugins.LAYOUTS):
        try:
            listing = plugin.load()(request)
            for entry in listing.entries if listing else ():
                if entry.label not in ("real", "fake"):
                    raise ValueError(f"it labels {entry.path.name} '{entry.label}', which is neither real nor fake")
        except Exception as error:
            raise plugin.failure(f"fails on {request.root}", error) from error
        if listing:
            listing.notes.append(f"Read by the plug-in {plugin.source.name}, version {plugin.source.version}")
            return listing
    return next(found for plugin in plugins.own(plugins.LAYOUTS) if (found := plugin.load()(request)))


def _leave_out(listing: Listing, request: Request) -> None:
    taken = {file for entry in listing.entries for file in [entry.path, *(file for _, file in entry.frames)]}
    taken |= {*listing.archives, *(file for files in listing.left_out.values() for file in files)}
    for file in request.media:
        inner = [frame for _, frame in request.recordings.get(file, ())]
        if file not in taken and file.parent not in taken and taken.isdisjoint(inner):
            masks = NOT_SAMPLES & {name.lower() for name in file.relative_to(request.root).parts}
            listing.left_out[MASKS if masks else UNLABELLED if request.includes(file) else UNASKED].append(file)
    for file in request.files:
        if file.suffix.lower() not in VIDEO_SUFFIXES | STILL_SUFFIXES | NO_MEDIA and file not in taken:
            listing.left_out[UNKNOWN].append(file)
    films = {
        _place(entry.path)
        for entry in listing.entries
        if entry.path.suffix.lower() in VIDEO_SUFFIXES and not entry.frames
    }

    def reason(entry: Entry) -> str:
        if not request.includes(entry.path):
            return UNASKED
        return TWICE if entry.frames and _place(entry.path) in films else ""

    for entry in filter(reason, listing.entries):
        listing.left_out[reason(entry)].append(entry.path)
    listing.entries = [entry for entry in listing.entries if not reason(entry)]


def _place(path: Path) -> tuple[str, ...]:
    """The same for videos/033.mp4 and frames/033."""
    return *(name for name in path.parts[:-1] if name.lower() not in CONTAINERS), path.stem


def _check_label(listing: Listing, request: Request) -> None:
    """--label may stand beside folders of the other class, but not where it would label nothing."""
    other = next((entry for entry in listing.entries if entry.label != request.label), None)
    if request.label and other and not any(entry.as_told for entry in listing.entries):
        raise ReelgateError(f"{other.path} is labelled {other.label}, not {request.label}. Leave out --label.")
