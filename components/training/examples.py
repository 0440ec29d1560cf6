"""What a training reads: where each video's pictures are on disk, and which of them to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.video.boxes import sides
from reelgate.components.video.clips import Clip
from reelgate.components.video.inputs import Input

RIVAL = 0.6  # a face with this share of the main one's presence could be the forged one


@dataclass(frozen=True)
class Example:
    id: str
    fake: bool
    dataset: str
    group: str
    footage: str
    faces: np.ndarray  # whose picture each row of its file is
    rows: np.ndarray  # those that surely show its label


@dataclass(frozen=True)
class Examples:
    pixels: Path  # a folder with a file for each video
    train: list[Example]
    val: list[Example]

    @property
    def usable(self) -> bool:
        """False for a flow input on stills, for example."""
        return all(len({example.fake for example in part}) == 2 for part in (self.train, self.val))


def gather(videos: Sequence[Video], spec: Input, cache: ClipCache) -> Examples:
    examples = Examples(cache.folder(spec), [], [])
    for video in sorted({video.id: video for video in videos}.values(), key=lambda video: video.id):
        clip = cache.clip(video.id, spec)
        rows = _sure_rows(clip, video.fake)
        example = Example(video.id, video.fake, video.dataset, video.group, video.footage, clip.faces, rows)
        if video.split == "train" and len(rows):
            examples.train.append(example)
        elif video.split == "val" and len(clip.faces):
            examples.val.append(example)
    return examples


def _sure_rows(clip: Clip, fake: bool) -> np.ndarray:
    """The main face. In a fake with two people only one may be forged, so neither is learned from."""
    if not len(clip.faces):
        return clip.faces
    presence = np.bincount(clip.faces, sides(clip.boxes) ** 2)
    rivals = (presence >= RIVAL * presence.max()).sum() > 1
    return np.flatnonzero((clip.faces == presence.argmax()) & (not (fake and rivals)))
