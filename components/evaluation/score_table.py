"""The scores of a system that cannot be run here, which stand in for a model's."""

from collections.abc import Sequence
from pathlib import Path

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import read_json
from reelgate.components.common.origins import TABLE
from reelgate.components.common.workspace import CARD
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.evaluation.score_cache import ScoreCache
from reelgate.components.evaluation.scores import MISSING, Score, row_for
from reelgate.components.video.damage import Damage


class ScoreTable:
    """Its card has a score for each id. None stands for a row without one, which is an abstention."""

    def __init__(self, folder: Path) -> None:
        self.version, self.card = folder.name, read_json(folder / CARD)

    def scores(self, videos: Sequence[Video], damage: Damage | None = None) -> list[Score]:
        if damage:
            raise ReelgateError(f"{self.version} is a table, with no scores of damaged videos. Leave out --robustness.")
        return [row_for(video, self._verdict(video.id), self.card["scores"].get(video.id), None) for video in videos]

    def _verdict(self, content_id: str) -> str:
        if content_id not in self.card["scores"]:
            return MISSING
        score = self.card["scores"][content_id]
        return "abstain" if score is None else "fake" if score >= self.card["threshold"] else "real"


Scorer = ScoreCache | ScoreTable


def scorer_of(folder: Path, clips: ClipCache) -> Scorer:
    return ScoreTable(folder) if read_json(folder / CARD)["detector"] == TABLE else ScoreCache(folder, clips)
