"""A stored model's scores, each worked out once."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from reelgate.components.common.code import code_digest
from reelgate.components.common.files import digest, file_hash, read_cached, read_json, write_json
from reelgate.components.common.workspace import CARD, WEIGHTS
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.evaluation.running import run_model
from reelgate.components.evaluation.scores import Score, row_for
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.fusion import Outputs
from reelgate.components.inference.predictor import NOT_A_NUMBER, Predictor
from reelgate.components.video.clips import Footage
from reelgate.components.video.damage import Damage

CODE = ("video", "layers", "detectors", "inference")


class ScoreBook:
    def __init__(self, folder: Path, clips: ClipCache) -> None:
        self.folder, self.clips = folder, clips
        self.card = read_json(folder / CARD)
        self.methods: list[str] | None = self.card.get("methods")
        self._key = digest(file_hash(folder / CARD), file_hash(folder / WEIGHTS), code_digest(*CODE))

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(Bundle.load(self.folder))

    def scores(self, videos: Sequence[Video], damage: Damage | None = None) -> list[Score]:
        pages = self.clips.workspace.cache / "scores" / digest(self._key, damage)
        known = {video.id: read_cached(pages / f"{video.id}.json") for video in videos}
        if missing := [content_id for content_id, entry in known.items() if entry is None]:
            for content_id, entry in run_model(self.predictor, missing, self.clips, _entry, damage):
                known[content_id] = entry or ("abstain", None)
                write_json(pages / f"{content_id}.json", known[content_id])
        return [row_for(video, known[video.id][0], known[video.id][1], self.methods) for video in videos]


def _entry(predictor: Predictor, footage: Footage, outputs: Outputs) -> tuple[str, float | None]:
    found = predictor.judge(footage, outputs)
    return "failed" if found.reason == NOT_A_NUMBER else found.verdict, found.score
