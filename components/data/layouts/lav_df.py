"""LAV-DF and AV-Deepfake1M: a JSON list that says when in each video the picture or the sound is forged."""

from pathlib import Path, PurePosixPath

from reelgate.components.data.layouts.cells import Row, rows_of
from reelgate.components.data.layouts.listing import FORGED_SOUND, Entry, Listing, Request


def read(request: Request) -> Listing | None:
    if not (lists := request.lists_with("*.json", "modify video", "modify type")):
        return None
    listing, seen = Listing("lav-df", [], has_official_split=True), set()
    for file in lists:  # LAV-DF comes with a long and a short list of the same videos
        named = []
        for row in rows_of(file):
            if (path := _path(row, request)) in seen:
                continue
            seen.add(path)
            picture, sound = (_modified(row, *words) for words in (("video", "visual"), ("audio", "audio")))
            if picture or not sound:
                named.append(_entry(row, path, picture))
            elif found := request.locate(path):
                listing.left_out[FORGED_SOUND].append(found)
        listing.add_named(request, named, file.name)
    return listing


def _path(row: Row, request: Request) -> Path:
    """AV-Deepfake1M's paths count from the split's folder."""
    plain, in_split = row.file.parent / row.path, row.file.parent / row.get("split") / row.path
    return in_split if not request.locate(plain) and request.locate(in_split) else plain


def _modified(row: Row, part: str, adjective: str) -> bool:
    return row.flag(f"modify {part}") or row.get("modify type").lower() in (f"{adjective}_modified", "both_modified")


def _entry(row: Row, path: Path, fake: bool) -> Entry:
    source = PurePosixPath(row.get("original").replace("\\", "/") or row.path)
    # AV-Deepfake1M keeps an original and its fakes in one folder, and gives the real one an original too.
    name = PurePosixPath(row.path).parent if row.get("modify type") and len(Path(row.path).parts) > 2 else source.stem
    key, method = f"lav:{str(name).lower()}", row.get("video model") or "LAV-DF"
    label, periods = ("fake", row.periods()) if fake else ("real", "")
    return Entry(path, label, method * fake, (key,), footage=key, given=row.split("split"), periods=periods)
