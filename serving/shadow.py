"""A candidate scores live uploads after their answer is known, on time that the cores have to spare."""

import logging
import queue
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from reelgate.components.operations.decision_log import DecisionLog
from reelgate.serving.metrics import Metrics
from reelgate.serving.pool import Asked
from reelgate.serving.review import Review
from reelgate.serving.slot import Slot
from reelgate.serving.uploads import Upload

logger = logging.getLogger(__name__)
WAITING = 16  # files. It skips the rest, and never holds up an answer


class Shadow:
    def __init__(self, slot: Slot, log: DecisionLog, review: Review, metrics: Metrics, seconds: float) -> None:
        self.slot, self._log, self._review, self._metrics, self._seconds = slot, log, review, metrics, seconds
        self._waiting: queue.Queue[tuple[Upload, Mapping[str, Any]]] = queue.Queue(WAITING)
        self._tally = Counter[tuple[str | None, str]]()

    def start(self) -> None:
        threading.Thread(target=self._work, daemon=True).start()

    def offer(self, upload: Upload, decision: Mapping[str, Any]) -> None:
        if not self.slot.version:
            return
        (link := upload.path.with_suffix(".shadow")).hardlink_to(upload.path)
        try:
            self._waiting.put_nowait((replace(upload, path=link), decision))
        except queue.Full:
            link.unlink()
            self._count(self.slot.version, "skipped")

    def report(self) -> dict[str, Any] | None:
        version = self.slot.version
        counts = {outcome: self._tally[version, outcome] for outcome in ("agreed", "disagreed", "skipped")}
        return {"model": version, **counts} if version else None

    def _work(self) -> None:
        while True:
            upload, decision = self._waiting.get()
            try:
                self._compare(upload, decision)
            except Exception:
                logger.exception("The shadow model failed on a file")
            finally:
                upload.path.unlink(missing_ok=True)

    def _compare(self, upload: Upload, decision: Mapping[str, Any]) -> None:
        with self.slot.using() as pool:
            if not pool:
                return
            answer = pool.score(upload.path, upload.name, Asked(), self._seconds).answer
        theirs = {"model": pool.version, "verdict": answer.get("verdict", "error"), "score": answer.get("score")}
        agrees = theirs["verdict"] == decision["verdict"]
        self._log.write("shadow", {**decision, "shadow": theirs, "agrees": agrees})
        if not agrees:
            self._review.keep(upload.path, upload.id, "disagreement", {**decision, "shadow": theirs})
        self._count(pool.version, "agreed" if agrees else "disagreed")

    def _count(self, version: str | None, outcome: str) -> None:
        self._tally[version, outcome] += 1
        self._metrics.shadow.labels(outcome).inc()
