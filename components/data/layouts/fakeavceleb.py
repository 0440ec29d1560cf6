"""FakeAVCeleb. Its folders say whether the picture and the sound are fake, and meta_data.csv by which method."""

import json
import re
from pathlib import Path

from reelgate.components.data.layouts.cells import rows_of
from reelgate.components.data.layouts.listing import FORGED_SOUND, Entry, Listing, Request

PLACE = re.compile(r"/((real|fake)video-(real|fake)audio)/([^/]+)/([^/]+)/(id\d+)/(?:frames/)?[^/]+$", re.IGNORECASE)


def read(request: Request) -> Listing | None:
    if not (placed := [(file, place) for file in request.media if (place := PLACE.search(file.as_posix()))]):
        return None
    methods = {
        _key(row.get("type"), row.get("source"), row.path): row.get("method")
        for file in request.lists_with("meta_data.csv", "source")
        for row in rows_of(file)
    }
    listing = Listing("fakeavceleb", [])
    for file, place in placed:
        kind, picture, sound, race, gender, person = (part.lower() for part in place.groups())
        if (picture, sound) == ("real", "fake"):
            listing.left_out[FORGED_SOUND].append(file)
        else:
            method = methods.get(_key(kind, person, file.name), "") if picture == "fake" else ""
            extra = json.dumps({"gender": gender, "race": race})
            listing.entries.append(Entry(file, picture, method, (f"voxceleb:{person}",), extra=extra))
    present = {_key(place[1], place[6], file.name) for file, place in placed}
    listing.note_absent(sorted(methods.keys() - present), "meta_data.csv")
    return listing


def _key(kind: str, person: str, name: str) -> str:
    return f"{kind}/{person}/{Path(name).stem}".lower()
