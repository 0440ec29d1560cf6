"""Altered copies of a video's clip. They are cached like videos, each under the video's id and its kind."""

from dataclasses import replace

import numpy as np

from reelgate.components.common.cache_versions import cache_version
from reelgate.components.common.files import digest
from reelgate.components.video.autoencoder import reconstructed
from reelgate.components.video.clips import Clip
from reelgate.components.video.inputs import Input
from reelgate.components.video.twins import FORGERS, patched
from reelgate.components.video.wear import Wear

WORN = "worn"  # the real half of each stored twin. The twins are `PATCHED` and the kinds in `FORGERS`
REBUILT, PATCHED = "rebuilt", "patched"  # a few crops as the autoencoder gives them, and worn twins of those
REBUILT_CROPS = 2


def copy_id(content_id: str, kind: str) -> str:
    return f"{content_id}.{kind}"


def original_id(any_id: str) -> str:
    return any_id.partition(".")[0]


def stored_name(any_id: str) -> str:
    """A copy's files carry the version of twins, so that a change to them costs no video its extraction."""
    return any_id if any_id == original_id(any_id) else f"{any_id}.v{cache_version('twins')['twins']}"


def altered(clip: Clip, spec: Input, any_id: str) -> Clip:
    """The clip that an id names, from the original's. All copies of a video are worn alike, and flow is left alone."""
    content_id, _, kind = any_id.partition(".")
    if not kind or spec.kind == "flow" or not len(clip.pixels):
        return clip
    wear, random = Wear.draw(_seeded(content_id)), _seeded(any_id)
    if kind in (REBUILT, PATCHED):
        rows = np.flatnonzero(clip.faces == clip.faces.min())
        clip = clip.only(np.array([part[0] for part in np.array_split(rows, min(REBUILT_CROPS, len(rows)))]))

    def change(crop: np.ndarray) -> np.ndarray:
        if kind == REBUILT:
            return reconstructed(crop)
        if kind == PATCHED:
            return patched(crop, reconstructed(crop), spec.margin, random)
        return crop if kind == WORN else FORGERS[kind](crop, spec.margin, random)[1]

    changed = [change(np.array(crop)) for crop in clip.pixels]
    return replace(clip, pixels=np.stack(changed if kind == REBUILT else wear(changed)))


def _seeded(name: str) -> np.random.Generator:
    return np.random.default_rng(int(digest(name), 16))
