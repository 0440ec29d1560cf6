"""The running service, apart from HTTP: it follows the registry, scores uploads and notes what it decided."""

import logging
import os
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from reelgate.components.common.errors import ReelgateError, UnreadableError
from reelgate.components.common.process_guard import remove_at_end
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.operations import service_heartbeat
from reelgate.components.operations.decision_log import DecisionLog
from reelgate.components.registry.takedown_records import exchange_takedowns
from reelgate.serving.checks import Checks
from reelgate.serving.metrics import Metrics
from reelgate.serving.pool import Asked, Pool
from reelgate.serving.review import Review
from reelgate.serving.settings import Setup
from reelgate.serving.shadow import Shadow
from reelgate.serving.slot import Slot
from reelgate.serving.source import Source
from reelgate.serving.uploads import Upload

logger = logging.getLogger(__name__)
LOOK_SECONDS, TAKEDOWN_SECONDS, EXPIRE_SECONDS = 1, 10, 3600
SHADOW_NICENESS = 19


class Runtime:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.settings, self.home = setup, setup.serving, WorkspaceDir(setup.home)
        self.name = setup.name or f"{socket.gethostname()}-{os.getpid()}"
        self.metrics, self.review = Metrics(), Review(self.home, self.settings)
        self.log, self.checks = DecisionLog(self.home, self.name), Checks(self.home)
        self.production = Slot(partial(self._load, self.settings.worker_count, 0))
        shadow = Slot(partial(self._load, 1, SHADOW_NICENESS))
        self.shadow = Shadow(shadow, self.log, self.review, self.metrics, self.settings.job_timeout_seconds)
        self._troubles: dict[str, str] = {}
        self._reported: tuple[Any, float] = None, 0.0
        self.stopped = threading.Event()

    def start(self) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="reelgate-service-"))
        remove_at_end(self.scratch)
        (self.scratch / "uploads").mkdir()
        self.source = Source(self.home, self.setup.follow, self.scratch)
        self.shadow.start()
        # A thread each, so that a slow shadow or store never delays a rollback.
        for step, seconds in [
            (self._follow_production, LOOK_SECONDS),
            (lambda: self.shadow.slot.follow(self.source.registry.read()["shadow"]), LOOK_SECONDS),
            (self._report, LOOK_SECONDS / 4),
            (self._take_down, TAKEDOWN_SECONDS),
            (self._expire, EXPIRE_SECONDS),
        ]:
            threading.Thread(target=self._repeat, args=(step, seconds), daemon=True).start()

    def stop(self) -> None:
        self.stopped.set()
        with suppress(ReelgateError, OSError):
            service_heartbeat.fall_silent(self.home, self._outbox, self.name)
            if self._outbox:
                self.log.send(self._outbox)

    def decide(self, upload: Upload, asked: Asked, seconds: float, cancelled: threading.Event) -> dict[str, Any]:
        started = time.perf_counter()
        with self.production.using() as pool:
            if not pool:
                raise ReelgateError("No model is loaded yet.")
            answer, properties = pool.score(
                upload.path, upload.name, asked, seconds, lambda: cancelled.is_set() or self.stopped.is_set()
            )
        self.metrics.verdicts.labels(pool.version, answer.get("verdict", "unreadable")).inc()
        if answer.get("score") is not None:
            self.metrics.scores.labels(pool.version).observe(answer["score"])
        decision = {"id": upload.id, "model": pool.version}
        decision |= {key: answer[key] for key in ("file", "verdict", "score", "threshold", "error") if key in answer}
        with self._trouble("The decision log cannot be written"):  # which must not cost the answer
            took = round(time.perf_counter() - started, 3)
            self.log.write("unreadable" if "error" in answer else "decision", decision | properties | {"took": took})
            if "error" not in answer:
                self.shadow.offer(upload, decision)
                if why := self.review.reason_to_keep(upload.id, answer):
                    self.review.keep(upload.path, upload.id, why, decision)
        return answer

    def preview(self, path: Path) -> dict[str, Any]:
        with self.production.using() as pool, suppress(UnreadableError):
            if pool and isinstance(found := pool.call(self.settings.timeout_seconds, "preview", path), dict):
                return found
        return {"size": [0, 0], "frames": []}

    def report(self) -> dict[str, Any]:
        problems = [self.production.problem, self.shadow.slot.problem, *self._troubles.values()]
        return {
            "name": self.name,
            "model": self.production.version,
            "shadow": self.shadow.report(),
            "problems": [problem for problem in problems if problem],
        }

    @property
    def _outbox(self) -> Remote | None:
        """A replica reports to the store that it follows. A Bento's own registry is not one."""
        return self.source.place if self.setup.name else None

    def _load(self, workers: int, niceness: int, version: str) -> Pool:
        return Pool(
            self.source.model(version), version, workers, self.scratch, niceness, self.settings.file_memory_gb * 2**30
        )

    def _follow_production(self) -> None:
        with self._trouble("The registry cannot be read"):
            if not (wanted := self.source.state()["production"]):
                raise ReelgateError("no model is in production. Promote one.")
            self.production.follow(wanted)

    def _report(self) -> None:
        report = self.report()
        if (news := (report["model"], report["problems"], self.shadow.slot.version)) != self._reported[0]:
            self.metrics.problems.set(len(report["problems"]))
            self.metrics.model.clear()
            for role, version in {"production": news[0], "shadow": news[2]}.items():
                if version:
                    self.metrics.model.labels(role, version).set(1)
        elif time.monotonic() < self._reported[1]:
            return
        self._reported = news, time.monotonic() + service_heartbeat.BEAT_SECONDS
        with self._trouble("The service cannot report"):
            service_heartbeat.beat(self.home, self._outbox, report)
            if self._outbox:
                self.log.send(self._outbox)

    def _take_down(self) -> None:
        with self._trouble("The takedowns cannot be read"):
            if self._outbox:
                exchange_takedowns(self.home, self._outbox, send=False)
            for content_id in self.review.take_down():
                self.checks.erase(content_id)

    def _expire(self) -> None:
        self.review.expire()
        self.checks.expire(self.settings.keep_days)
        self.log.expire(self.settings.keep_days, self._outbox)

    def _repeat(self, step: Callable[[], None], seconds: float) -> None:
        while not self.stopped.is_set():
            try:
                step()
            except Exception:
                logger.exception("A background step failed, and will be tried again")
            self.stopped.wait(seconds)

    @contextmanager
    def _trouble(self, what: str) -> Iterator[None]:
        """Carry on, and say so in the status until the same step succeeds."""
        try:
            yield
        except (ReelgateError, OSError) as error:
            if what not in self._troubles:
                logger.warning("%s: %s", what, error)
            self._troubles = self._troubles | {what: f"{what}: {error}"}
        else:
            self._troubles = {key: words for key, words in self._troubles.items() if key != what}
