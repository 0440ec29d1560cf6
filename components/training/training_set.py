"""From videos and their cached clips to what a training reads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from reelgate.components.common.errors import UnreadableError
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.data.mix import twinned
from reelgate.components.detectors.base import Stream
from reelgate.components.training.examples import Example, Examples
from reelgate.components.training.validation_set import judged, witnesses
from reelgate.components.video.boxes import sides
from reelgate.components.video.clips import Clip
from reelgate.components.video.copies import PATCHED, REBUILT, WORN, copy_id

RIVAL = 0.6  # a face with this share of the main one's presence could be the forged one
LEAST_TWINS = 1 / 3  # of the fakes, where a dataset has to be balanced by them
MOST_REBUILT = 48  # videos. The autoencoder takes seconds for each


def gather(videos: Sequence[Video], stream: Stream, cache: ClipCache, weights: Mapping[str, float]) -> Examples:
    """It makes the copies that the stream needs. The videos' own clips must be there."""
    train, val = training_videos(videos, stream), judged(videos, "val")
    twins = twin_shares(train, stream)
    copies = _copies([video for video in train if not video.fake], twins, stream)
    whole = witnesses(videos, "train") if stream.recipe.folds else []
    cache.fill((video.id for video in [*val, *copies, *whole]), [stream.input])
    return Examples(
        cache.crops(stream.input),
        read(train, stream, cache, sure=True),
        read(val, stream, cache),
        copies={example.id: example for example in read(copies, stream, cache, sure=True)},
        whole=read(whole, stream, cache),
        twinned=twinned(video for video in videos if video.split == "train"),
        twins=twins,
        weights=weights,
    )


def training_videos(videos: Sequence[Video], stream: Stream) -> list[Video]:
    """A stream that takes no twins leaves out the datasets that nothing else would balance."""
    train = [video for video in videos if video.split == "train"]
    unbalanced = set() if stream.takes_twins else twinned(train)
    return [video for video in train if video.dataset not in unbalanced]


def twin_shares(train: Sequence[Video], stream: Stream) -> dict[str, float]:
    """Each kind's share of the fakes: the recipe's, and more where the data has too few fakes of its own."""
    asked = stream.recipe.twins
    if stream.needs_motion:  # a reconstruction is one picture
        asked.pop(REBUILT, None)
    if not any(video.fake for video in train):
        return {kind: share / sum(asked.values()) for kind, share in asked.items()}
    least = LEAST_TWINS if twinned(train) else 0
    asked = asked or ({"blob": least} if least else {})
    return {kind: share * max(1, least / sum(asked.values())) for kind, share in asked.items()}


def read(videos: Iterable[Video], stream: Stream, cache: ClipCache, sure: bool = False) -> list[Example]:
    """The videos in which a stream sees a face. With `sure`, only the units that surely show the label."""
    examples, arrays = [], dict[tuple[Any, ...], np.ndarray]()

    def shared(array: np.ndarray) -> np.ndarray:
        """Most videos have the same rows, faces and times, so a long list need not hold them again for each."""
        return arrays.setdefault((array.dtype, array.shape, array.tobytes()), array)

    for v in sorted({video.id: video for video in videos}.values(), key=lambda video: video.id):
        try:
            clip = cache.clip(v.id, stream.input, pictures=False)
        except UnreadableError:  # in a holdout, which no audit has been through
            continue
        units = clip.units(stream.blueprint.steps)
        if sure:
            units = units[np.isin(units[:, 0], _sure_rows(clip, v.fake))]
        if sure and v.periods:
            units = units[_within(clip.times[units], v, stream.input.reach / (v.frame_rate or 1))]
        if len(first := units[:, 0]):
            seen = shared(units), shared(clip.faces[first]), shared(clip.times[first])
            examples.append(Example(v.id, v.fake, v.dataset, v.group, v.footage, *seen, v.still))
    return examples


def _copies(reals: Sequence[Video], twins: Mapping[str, float], stream: Stream) -> list[Video]:
    """Reconstructions are always stored. Other twins are made in each step, unless the trunk's output is cached."""
    wanted: dict[str, Sequence[Video]] = {}
    if REBUILT in twins:
        wanted[PATCHED if stream.cacheable else REBUILT] = _few(reals)
    if stream.cacheable and twins:
        wanted |= dict.fromkeys([WORN, *(kind for kind in twins if kind != REBUILT)], reals)
    return [replace(video, id=copy_id(video.id, kind)) for kind, chosen in wanted.items() for video in chosen]


def _few(reals: Sequence[Video]) -> list[Video]:
    """From each dataset in turn, by their ids, so that most stay chosen as data is added."""
    by_id = sorted(reals, key=lambda video: video.id)
    datasets = [[v for v in by_id if v.dataset == name] for name in sorted({video.dataset for video in reals})]
    return list(filter(None, chain(*zip_longest(*datasets))))[:MOST_REBUILT]


def _within(times: np.ndarray, video: Video, ahead: float) -> np.ndarray:
    """Which units lie wholly inside one forged period, with the seconds that a flow picture looks ahead."""
    return np.any(
        [((times >= start) & (times + ahead <= end)).all(axis=1) for start, end in video.fake_periods], axis=0
    )


def _sure_rows(clip: Clip, fake: bool) -> np.ndarray:
    """The main face. In a fake with two people only one may be forged, so neither is learned from."""
    if not len(clip.faces):
        return clip.faces
    presence = np.bincount(clip.faces, sides(clip.boxes) ** 2)
    rivals = (presence >= RIVAL * presence.max()).sum() > 1
    return np.flatnonzero((clip.faces == presence.argmax()) & (not (fake and rivals)))
