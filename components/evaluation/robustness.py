"""How a model's figures fall as its videos are damaged."""

from collections.abc import Sequence
from typing import Any

from reelgate.components.data.manifest import Video
from reelgate.components.evaluation.metrics import summarise
from reelgate.components.evaluation.score_table import Scorer
from reelgate.components.video.damage import KINDS, Damage

MOST_VIDEOS = 250  # of each class, since each is decoded and scored a dozen times


def sample(videos: Sequence[Video], most: int) -> list[Video]:
    """Of each class. Ids are hashes, so the first by id are a fair sample."""
    ordered = sorted(videos, key=lambda video: video.id)
    return [video for fake in (False, True) for video in [v for v in ordered if v.fake == fake][:most]]


def robustness(scorer: Scorer, videos: Sequence[Video]) -> list[dict[str, Any]]:
    """A row for the videos as they are, and one for each kind and strength of damage."""
    videos = sample(videos, MOST_VIDEOS)
    tables = {Damage("none", 0): scorer.scores(videos)}
    for damage in (Damage(kind, strength) for kind, (_, strengths) in KINDS.items() for strength in strengths):
        tables[damage] = scorer.scores(videos, damage)
    rows = []
    for damage, table in tables.items():
        figures = summarise(table)
        row = damage._asdict() | {name: figures[name] for name in ("auc", "auc_interval", "videos", "abstained")}
        for name in ("false_positive_rate", "recall"):
            rate = figures["rates"].get(name, {})
            row |= {name: rate.get("value"), f"{name}_interval": rate.get("interval")}
        rows.append(row)
    return rows
