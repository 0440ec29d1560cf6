"""How a model's figures fall as its videos are damaged."""

from collections.abc import Sequence
from typing import Any

from reelgate.components.common.errors import UnreadableError
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import track
from reelgate.components.common.workspace import Workspace
from reelgate.components.data.manifest import Video
from reelgate.components.evaluation.metrics import summarise
from reelgate.components.evaluation.scores import Score, row_for
from reelgate.components.inference.predictor import Predictor
from reelgate.components.video.clips import read_clips
from reelgate.components.video.damage import KINDS, Damage

MOST_VIDEOS = 250  # of each class, since each is decoded and scored a dozen times


def sample(videos: Sequence[Video]) -> list[Video]:
    """Ids are hashes, so the first by id are a fair sample."""
    ordered = sorted(videos, key=lambda video: video.id)
    return [video for fake in (False, True) for video in [v for v in ordered if v.fake == fake][:MOST_VIDEOS]]


def score_damaged(predictor: Predictor, videos: Sequence[Video], workspace: Workspace, damage: Damage) -> list[Score]:
    def score(video: Video) -> Score:
        try:
            footage = read_clips(workspace.stored_video(video.id), predictor.inputs, damage)
        except UnreadableError:
            return row_for(video, None, predictor.bundle.methods)
        return row_for(video, predictor.judge(footage, predictor.outputs(footage)), predictor.bundle.methods)

    return list(track(in_threads(score, videos), f"Scoring with {damage.kind} {damage.strength:g}", len(videos)))


def robustness(
    predictor: Predictor, videos: Sequence[Video], clean: Sequence[Score], workspace: Workspace
) -> list[dict[str, Any]]:
    """A row for the videos as they are, and one for each kind and strength of damage."""
    videos = sample(videos)
    ids = {video.id for video in videos}
    tables = {Damage("none", 0): [row for row in clean if row.id in ids]}
    for damage in (Damage(kind, strength) for kind, (_, strengths) in KINDS.items() for strength in strengths):
        tables[damage] = score_damaged(predictor, videos, workspace, damage)
    rows = []
    for damage, table in tables.items():
        figures = summarise(table)
        row = damage._asdict() | {name: figures[name] for name in ("auc", "auc_interval", "videos", "abstained")}
        for name in ("false_positive_rate", "recall"):
            rate = figures["rates"].get(name, {})
            row |= {name: rate.get("value"), f"{name}_interval": rate.get("interval")}
        rows.append(row)
    return rows
