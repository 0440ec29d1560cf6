"""The videos that a model is judged on before the gate, with altered copies standing in for what is missing."""

from collections.abc import Sequence
from dataclasses import replace

from reelgate.components.data.manifest import Video
from reelgate.components.data.mix import REVIEWED, contested
from reelgate.components.video.copies import WORN, copy_id
from reelgate.components.video.twins import FORGERS


def judged(videos: Sequence[Video], split: str) -> list[Video]:
    """A split's videos, less the easy and the hard. Without any fakes, each is worn and stands beside a twin."""
    own = [video for video in videos if video.split == split]
    if any(video.fake for video in own):
        return contested(own)
    return [copy for video in own for copy in (_worn(video), _twin(video))]


def witnesses(videos: Sequence[Video], split: str) -> list[Video]:
    """Those, and every other real video that tells where the threshold belongs."""
    reals = [video for video in videos if video.split == split and not video.fake and video.dataset != REVIEWED]
    return list({video.id: video for video in [*judged(videos, split), *reals]}.values())


def _worn(video: Video) -> Video:
    return replace(video, id=copy_id(video.id, WORN))


def _twin(video: Video) -> Video:
    kind = list(FORGERS)[int(video.id, 16) % len(FORGERS)]
    return replace(video, id=copy_id(video.id, kind), label="fake", method=f"{kind} twin")
