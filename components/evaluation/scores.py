"""Score tables: a row for each video that a model was tried on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from math import isnan, nan
from pathlib import Path
from typing import TypeVar

from reelgate.components.common.errors import UnreadableError
from reelgate.components.common.files import atomic
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import track
from reelgate.components.common.tables import export
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.fingerprints import Fingerprints
from reelgate.components.data.manifest import Video
from reelgate.components.inference.predictor import Outputs, Predictor
from reelgate.components.video.clips import Footage

Result = TypeVar("Result")


@dataclass(frozen=True)
class Score:
    path: str
    dataset: str
    id: str
    label: str
    method: str
    group: str
    verdict: str
    score: float  # NaN where the model abstained

    @property
    def abstained(self) -> bool:
        return isnan(self.score)


def run_model(
    predictor: Predictor,
    videos: Sequence[Video],
    cache: ClipCache,
    read: Callable[[Footage, Outputs], Result],
) -> Iterator[Result | None]:
    """`read` of the model's outputs for each video, or None for one that does not decode."""

    def run(video: Video) -> Result | None:
        try:
            footage = cache.footage(video.id, predictor.inputs)
        except UnreadableError:
            return None
        return read(footage, predictor.outputs(footage))

    cache.fill((video.id for video in videos), predictor.inputs)
    return track(in_threads(run, videos), "Scoring", len(videos))


def score_videos(predictor: Predictor, videos: Sequence[Video], cache: ClipCache) -> list[Score]:
    return [
        Score(
            v.path,
            v.dataset,
            v.id,
            v.label,
            v.method,
            v.group,
            found.verdict if found else "abstain",
            nan if not found or found.score is None else found.score,
        )
        for v, found in zip(videos, run_model(predictor, videos, cache, predictor.judge), strict=True)
    ]


def unseen(videos: Sequence[Video], seen: Sequence[str], fingerprints: Fingerprints) -> list[Video]:
    """The videos that share no bytes, footage, group or person with what a model was made from."""
    known = set(seen)
    looks = fingerprints.looks({video.id for video in videos}, known)
    familiar = {look for content_id, look in looks.items() if content_id in known}
    return [v for v in videos if known.isdisjoint([*v.ties, v.donor]) and looks.get(v.id) not in familiar]


def export_scores(path: Path, scores: Sequence[Score]) -> None:
    with atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        rows = (asdict(score) | ({"score": ""} if score.abstained else {}) for score in scores)
        export(file, [field.name for field in fields(Score)], rows)
