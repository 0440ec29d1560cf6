"""Score tables: a row for each video that a model was tried on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from math import isnan, nan
from pathlib import Path
from typing import Any, TypeVar

from reelgate.components.common.errors import UnreadableError
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import track
from reelgate.components.common.tables import export_file
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.fingerprints import Fingerprints
from reelgate.components.data.manifest import Video, method_name
from reelgate.components.inference.fusion import Outputs
from reelgate.components.inference.predictor import Predictor, Verdict
from reelgate.components.video.clips import Footage

Result = TypeVar("Result")
NOVELTIES = ("seen", "unseen", "unknown")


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
    novelty: str = ""  # of a fake's method to the model: one of NOVELTIES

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
    verdicts = run_model(predictor, videos, cache, predictor.judge)
    return [row_for(video, found, predictor.bundle.methods) for video, found in zip(videos, verdicts, strict=True)]


def row_for(v: Video, found: Verdict | None, methods: Sequence[str] | None) -> Score:
    """`methods` are those that the model was trained on."""
    known = method_name(v.method, v.dataset) in (methods or ())
    novelty = "seen" if known else "unseen" if v.method and methods is not None else "unknown"
    verdict, score = (found.verdict, found.score) if found and found.score is not None else ("abstain", nan)
    return Score(v.path, v.dataset, v.id, v.label, v.method, v.group, verdict, score, novelty if v.fake else "")


def ties_of(videos: Sequence[Video]) -> list[str]:
    """The ids, group keys and people that a model made from these videos has seen."""
    return sorted({tie for video in videos for tie in [*video.ties, video.donor] if tie})


def unseen(videos: Sequence[Video], seen: Sequence[str], fingerprints: Fingerprints) -> list[Video]:
    """The videos that share no bytes, footage, group or person with what a model was made from."""
    known = set(seen)
    looks = fingerprints.looks({video.id for video in videos}, known)
    familiar = {look for content_id, look in looks.items() if content_id in known}
    return [v for v in videos if known.isdisjoint([*v.ties, v.donor]) and looks.get(v.id) not in familiar]


def exported(score: Score) -> dict[str, Any]:
    return asdict(score) | ({"score": ""} if score.abstained else {})


def export_scores(path: Path, scores: Sequence[Score]) -> None:
    export_file(path, [field.name for field in fields(Score)], map(exported, scores))
