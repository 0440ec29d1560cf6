"""Videos that each have a sidecar: clip.mp4 has clip.label.json, as in {"label": "fake", "person": "ana"}."""

import json

from reelgate.components.data.layouts.listing import Entry, Listing, Request


def read(request: Request) -> Listing | None:
    entries = []
    for video in request.media:
        if (sidecar := video.with_suffix(".label.json")).is_file():
            told = json.loads(sidecar.read_bytes())
            # Videos that share a key stay in one split, so no person is both trained and tested on.
            entries.append(Entry(video, told["label"], told.get("method", ""), keys=(f"person:{told['person']}",)))
    return Listing("sidecars", entries) if entries else None


LAYOUT = read
