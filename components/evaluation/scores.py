"""A model's scores: a row for each video that it was tried on."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from math import isfinite, nan
from pathlib import Path
from typing import Any

from reelgate.components.common.tables import export_file
from reelgate.components.data.fingerprints import Fingerprints
from reelgate.components.data.manifest import Video, method_name
from reelgate.components.data.splits import DISPUTED

NOVELTIES = ("seen", "unseen", "unknown")
MISSING = "missing"  # the verdict on a video that a table of scores has no row for


@dataclass(frozen=True)
class Score:
    path: str
    dataset: str
    id: str
    label: str
    method: str
    group: str
    verdict: str
    score: float  # NaN where there is none
    novelty: str = ""  # of a fake's method to the model: one of NOVELTIES
    extra: str = ""  # as in the manifest

    @property
    def fake(self) -> bool:
        return self.label == "fake"

    @property
    def abstained(self) -> bool:
        return not isfinite(self.score)

    @property
    def missing(self) -> bool:
        return self.verdict == MISSING

    @property
    def counts(self) -> bool:
        """In rates. A fake that the model abstains on is missed, and such a real video is no success."""
        return (self.fake and not self.missing) or not self.abstained

    @property
    def failed(self) -> bool:
        """The model ran, and gave no number."""
        return self.abstained and self.verdict not in ("abstain", MISSING)


COLUMNS = [field.name for field in fields(Score) if field.name != "extra"]


def row_for(v: Video, verdict: str, score: float | None, methods: Sequence[str] | None) -> Score:
    """`methods` are those that the model was trained on."""
    known = method_name(v.method, v.dataset) in (methods or ())
    novelty = ("seen" if known else "unseen" if v.method and methods is not None else "unknown") if v.fake else ""
    score = nan if score is None else score
    return Score(v.path, v.dataset, v.id, v.label, v.method, v.observation, verdict, score, novelty, v.extra)


def ties_of(videos: Sequence[Video]) -> list[str]:
    """The ids, group keys and people that a model made from these videos has seen."""
    return sorted({tie for video in videos for tie in [*video.ties, video.donor] if tie})


def testable(videos: Sequence[Video]) -> list[Video]:
    """The test splits and the holdouts, however poor: the service has to answer such videos too."""
    offered = (video for video in videos if video.role == "holdout" or video.split == "test")
    return [video for video in offered if not video.problem and video.aside != DISPUTED]


def unseen(videos: Sequence[Video], seen: Sequence[str], fingerprints: Fingerprints) -> list[Video]:
    """The videos that share no bytes, footage, group or person with what a model was made from."""
    known = set(seen)
    looks = fingerprints.looks({video.id for video in videos}, known)
    familiar = {look for content_id, look in looks.items() if content_id in known}
    return [v for v in videos if known.isdisjoint([*v.ties, v.donor]) and looks.get(v.id) not in familiar]


def exported(score: Score) -> dict[str, Any]:
    row = asdict(score) | ({"score": ""} if score.abstained else {})
    return row | {f"extra.{name}": value for name, value in json.loads(row.pop("extra") or "{}").items()}


def export_scores(path: Path, scores: Sequence[Score]) -> None:
    rows = [exported(score) for score in scores]
    others = sorted({name for row in rows for name in row if name.startswith("extra.")})
    export_file(path, [*COLUMNS, *others], rows)
