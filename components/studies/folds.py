"""Divide videos into folds, so that each is tested once by a model that did not see it."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.files import digest
from reelgate.components.data.manifest import SPLITS, Video, method_name
from reelgate.components.studies.design import Unit
from reelgate.components.training.examples import Example

VAL_PARTS = 4  # of what a fold does not test, one part in so many validates


@dataclass(frozen=True)
class Fold:
    number: int
    total: int
    unit: Unit
    videos: list[Video]  # with this fold's splits. In a split by frame, each video is in all three

    def of_splits(self, *splits: str) -> list[Video]:
        return [video for video in self.videos if video.split in splits]

    def part(self, examples: Sequence[Example], split: str) -> list[Example]:
        """What of these videos is in a split."""
        if self.unit != "frame":
            return list(examples)
        parts = (e.only(np.array([self._frame_split(e.id, time) == split for time in e.times])) for e in examples)
        return [example for example in parts if len(example.units)]

    def _frame_split(self, content_id: str, time: float) -> str:
        fold, part = divmod(int(digest(content_id, time), 16) % (self.total * VAL_PARTS), VAL_PARTS)
        return "test" if fold == self.number else "train" if part else "val"


def make_folds(videos: Sequence[Video], total: int, unit: Unit, unseen: bool = False) -> list[Fold]:
    videos = sorted({video.id: video for video in videos}.values(), key=lambda video: video.id)
    if unit == "frame":
        return [Fold(n, total, unit, [replace(v, split=s) for v in videos for s in SPLITS]) for n in range(total)]
    hidden = _methods_by_fold(videos, total) if unseen else [set()] * total
    folds = []
    for number, tested in enumerate(_divide(videos, total, unit)):
        others = [v for v in videos if v.id not in tested and not (v.fake and _method(v) in hidden[number])]
        val = _divide(others, VAL_PARTS, unit)[0]
        placed = [replace(v, split="test") for v in videos if v.id in tested]
        placed += [replace(v, split="val" if v.id in val else "train") for v in others]
        folds.append(Fold(number, total, unit, _without_crossing(placed) if unit == "group" else placed))
    return folds


def _divide(videos: Sequence[Video], parts: int, unit: Unit) -> list[set[str]]:
    keys = [video.group if unit == "group" else video.id for video in videos]
    labels = [video.label for video in videos]
    for label in ("real", "fake"):
        if (having := len({key for key, own in zip(keys, labels, strict=True) if own == label})) < parts:
            raise ReelgateError(
                f"There is too little data for a study: {count(having, unit)} with {label} videos cannot be divided "
                f"into {parts}. Add videos of other footage."
            )
    with warnings.catch_warnings(action="ignore"):
        splits = StratifiedGroupKFold(parts, shuffle=True, random_state=0).split(labels, labels, keys)
        return [{videos[row].id for row in rows} for _, rows in splits]


def _without_crossing(videos: Sequence[Video]) -> list[Video]:
    """A fake shows its donor too. Someone who is only ever a donor belongs to the first split that uses their face."""
    splits = {tie: video.split for video in videos for tie in video.ties}
    return [video for video in videos if not video.donor or splits.setdefault(video.donor, video.split) == video.split]


def _method(video: Video) -> str:
    return method_name(video.method, video.dataset)


def _methods_by_fold(videos: Sequence[Video], total: int) -> list[set[str]]:
    """Each method is hidden from one fold, and each fold is without about as many fakes."""
    sizes = Counter(_method(video) for video in videos if video.fake)
    if len(sizes) < 2:
        raise ReelgateError("--unseen needs fakes of two or more methods. Name them with subfolders or a manifest.")
    hidden: list[set[str]] = [set() for _ in range(total)]
    for method in sorted(sizes, key=lambda name: (-sizes[name], name)):
        min(hidden, key=lambda methods: sum(map(sizes.__getitem__, methods))).add(method)
    return hidden
