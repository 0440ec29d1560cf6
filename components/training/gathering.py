"""From videos and their cached clips to what a training reads."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from reelgate.components.common.errors import UnreadableError
from reelgate.components.data.clip_cache import BLENDED, ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.detectors.base import Stream
from reelgate.components.training.examples import Example, Examples
from reelgate.components.video.boxes import sides
from reelgate.components.video.clips import Clip

RIVAL = 0.6  # a face with this share of the main one's presence could be the forged one


def gather(videos: Sequence[Video], stream: Stream, cache: ClipCache) -> Examples:
    train, val = ([video for video in videos if video.split == split] for split in ("train", "val"))
    return Examples(cache.folder(stream.input), read(train, stream, cache, sure=True), read(val, stream, cache))


def read(videos: Iterable[Video], stream: Stream, cache: ClipCache, sure: bool = False) -> list[Example]:
    """The videos in which a stream sees a face. With `sure`, only the units that surely show the label."""
    examples = []
    for v in sorted({video.id: video for video in videos}.values(), key=lambda video: video.id):
        try:
            clip = cache.clip(v.id, stream.input, pictures=False)
        except UnreadableError:  # in a holdout, which no audit has been through
            continue
        units = clip.units(stream.blueprint.steps)
        if sure:
            units = units[np.isin(units[:, 0], _sure_rows(clip, v.fake))]
        if len(first := units[:, 0]):
            examples.append(
                Example(v.id, v.fake, v.dataset, v.group, v.footage, units, clip.faces[first], clip.times[first])
            )
    return examples


def with_stand_ins(videos: Sequence[Video]) -> list[Video]:
    """Where there are no fakes to validate on, a self-blended copy of each real video stands in for them."""
    val = [video for video in videos if video.split == "val"]
    if any(video.fake for video in val):
        return list(videos)
    return [*videos, *(replace(video, id=video.id + BLENDED, label="fake", method="self-blended") for video in val)]


def _sure_rows(clip: Clip, fake: bool) -> np.ndarray:
    """The main face. In a fake with two people only one may be forged, so neither is learned from."""
    if not len(clip.faces):
        return clip.faces
    presence = np.bincount(clip.faces, sides(clip.boxes) ** 2)
    rivals = (presence >= RIVAL * presence.max()).sum() > 1
    return np.flatnonzero((clip.faces == presence.argmax()) & (not (fake and rivals)))
