"""A candidate scores live uploads after their answer is known, on time that the cores have to spare."""

import queue
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from reelgate.components.operations.decision_log import DecisionLog
from reelgate.serving.metrics import Metrics
from reelgate.serving.pool import ScoreOptions
from reelgate.serving.review import Review
from reelgate.serving.served_model import ServedModel
from reelgate.serving.uploads import Upload

QUEUE_LENGTH = 16  # it skips further files, so that it never holds up an answer


class Shadow:
    def __init__(self, model: ServedModel, log: DecisionLog, review: Review, metrics: Metrics, seconds: float) -> None:
        self.model, self._log, self._review, self._metrics, self._seconds = model, log, review, metrics, seconds
        self._waiting: queue.Queue[tuple[Upload, Mapping[str, Any]]] = queue.Queue(QUEUE_LENGTH)
        self._counts = Counter[tuple[str | None, str]]()

    def offer(self, upload: Upload, decision: Mapping[str, Any]) -> None:
        if not self.model.version:
            return
        (link := upload.path.with_suffix(".shadow")).hardlink_to(upload.path)
        try:
            self._waiting.put_nowait((replace(upload, path=link), decision))
        except queue.Full:
            link.unlink()
            self._count(self.model.version, "skipped")

    def status(self) -> dict[str, Any] | None:
        version = self.model.version
        counts = {outcome: self._counts[version, outcome] for outcome in ("agreed", "disagreed", "skipped")}
        return {"model": version, **counts} if version else None

    def score_next(self) -> None:
        upload, decision = self._waiting.get()
        try:
            self._compare(upload, decision)
        finally:
            upload.path.unlink(missing_ok=True)

    def _compare(self, upload: Upload, decision: Mapping[str, Any]) -> None:
        with self.model.using() as pool:
            if not pool:
                return
            answer = pool.score(upload.path, upload.name, ScoreOptions(), self._seconds).answer
        theirs = {"model": pool.version, "verdict": answer.get("verdict", "error"), "score": answer.get("score")}
        agrees = theirs["verdict"] == decision["verdict"]
        self._log.write("shadow", {**decision, "shadow": theirs, "agrees": agrees})
        if not agrees:
            self._review.keep(upload.path, upload.content_id, "disagreement", {**decision, "shadow": theirs})
        self._count(pool.version, "agreed" if agrees else "disagreed")

    def _count(self, version: str | None, outcome: str) -> None:
        self._counts[version, outcome] += 1
        self._metrics.shadow.labels(outcome).inc()
