"""A stored model's scores, each worked out once."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from reelgate.components.common.errors import LostError
from reelgate.components.common.files import digest, read_cached, read_json, write_json
from reelgate.components.common.workspace import CARD
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.integrity import StoredVideos
from reelgate.components.data.manifest import Video
from reelgate.components.evaluation.run_model import run_model
from reelgate.components.evaluation.scores import Score, row_for
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.fusion import Outputs
from reelgate.components.inference.predictor import NOT_A_NUMBER, Predictor
from reelgate.components.inference.probe import vouch_for
from reelgate.components.inference.scan import SHORTEST
from reelgate.components.video.clips import Footage
from reelgate.components.video.copies import original_id
from reelgate.components.video.damage import Damage


class ScoreCache:
    def __init__(self, folder: Path, clips: ClipCache) -> None:
        self.folder, self.clips = folder, clips
        self.card = read_json(folder / CARD)
        self.methods: list[str] | None = self.card.get("methods")
        self._key = vouch_for(folder, lambda: self.predictor, clips.workspace.cache)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(Bundle.load(self.folder), self.folder.name)

    def scores(self, videos: Sequence[Video], damage: Damage | None = None) -> list[Score]:
        known = self._entries(videos, damage)
        return [row_for(video, known[video.id][0], known[video.id][1], self.methods) for video in videos]

    def segments(self, videos: Sequence[Video]) -> list[list[list[float]]]:
        """For each video, the start and end of each."""
        known = self._entries(videos, None)
        return [known[video.id][2] for video in videos]

    def _entries(self, videos: Sequence[Video], damage: Damage | None) -> dict[str, Any]:
        pages = self.clips.workspace.cache / "scores" / digest(self._key, damage)
        known = {video.id: read_cached(pages / f"{video.id}.json") for video in videos}
        if missing := [content_id for content_id, entry in known.items() if entry is None]:
            # A file that was cut short would be scored as an abstention, and that would be remembered.
            stored = [i for i in missing if self.clips.workspace.video(i).exists()]
            for damaged in StoredVideos(self.clips.workspace).faulty(stored):
                raise LostError(f"{self.clips.workspace.video(damaged)} is damaged")
            scanned = {
                v.id for v in videos if self.predictor.scanner and v.seconds >= SHORTEST and v.id == original_id(v.id)
            }
            for content_id, entry in run_model(self.predictor, missing, self.clips, _entry, damage, scanned):
                known[content_id] = entry or ("abstain", None, [])
                write_json(pages / f"{content_id}.json", known[content_id])
        return known


def _entry(predictor: Predictor, footage: Footage, outputs: Outputs) -> tuple[str, float | None, list[list[float]]]:
    found = predictor.judge(footage, outputs)
    spans = [[segment.start, segment.end] for segment in found.segments]
    return "failed" if found.reason == NOT_A_NUMBER else found.verdict, found.score, spans
