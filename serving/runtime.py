"""The running service, apart from HTTP: it follows the registry, scores uploads and logs its decisions."""

import logging
import os
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from reelgate.components.common.errors import ReelgateError, UnreadableError
from reelgate.components.common.process_guard import remove_at_end
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.takedowns import Takedowns
from reelgate.components.operations.decision_log import DecisionLog
from reelgate.components.operations.service_heartbeat import INTERVAL_SECONDS, remove_heartbeat, write_heartbeat
from reelgate.components.registry.takedown_records import exchange_takedowns
from reelgate.serving.job_store import JobStore
from reelgate.serving.metrics import Metrics
from reelgate.serving.model_source import ModelSource
from reelgate.serving.pool import Pool, ScoreOptions
from reelgate.serving.review import Review
from reelgate.serving.served_model import ServedModel
from reelgate.serving.settings import Setup
from reelgate.serving.shadow import Shadow
from reelgate.serving.shared_jobs import SharedJobStore
from reelgate.serving.uploads import Upload

logger = logging.getLogger(__name__)
POLL_SECONDS, TAKEDOWN_SECONDS, EXPIRE_SECONDS = 1, 10, 3600
SHADOW_NICENESS = 19


class Runtime:
    """Making one touches nothing, since BentoML imports the service in processes that never start it."""

    source: ModelSource

    def __init__(self, setup: Setup) -> None:
        self.setup, self.settings, self.home = setup, setup.serving, WorkspaceDir(setup.home)
        self.name = setup.name or f"{socket.gethostname()}-{os.getpid()}"
        self.metrics, self.review = Metrics(), Review(self.home, self.settings)
        self.log = DecisionLog(self.home, self.name)
        self.job_store = (
            SharedJobStore(self.home, lambda: self.source.require_remote()) if setup.follow else JobStore(self.home)
        )
        self.executor = ThreadPoolExecutor(self.settings.worker_count)  # the queue for the production model's workers
        self.production = ServedModel(partial(self._load, self.settings.worker_count, 0))
        shadow = ServedModel(partial(self._load, 1, SHADOW_NICENESS))
        self.shadow = Shadow(shadow, self.log, self.review, self.metrics, self.settings.job_timeout_seconds)
        self.stopped = threading.Event()
        self._problems: dict[str, str] = {}
        self._last_heartbeat: tuple[Any, float] = None, 0.0
        self._takedowns = Takedowns()  # that have been carried out

    def start(self) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="reelgate-service-"))
        remove_at_end(self.scratch)
        (self.scratch / "uploads").mkdir()
        self.source = ModelSource(self.setup, self.scratch)
        with suppress(ReelgateError, OSError):  # so that the first round of each step knows the remote
            self.source.state()
        self.repeat(self._follow_production, POLL_SECONDS)
        self.repeat(lambda: self.shadow.model.switch_to(self.source.registry.read()["shadow"]), POLL_SECONDS)
        self.repeat(self.shadow.score_next, 0)
        self.repeat(self._heartbeat, POLL_SECONDS / 4)
        self.repeat(self._share_jobs, POLL_SECONDS)
        self.repeat(self._take_down, TAKEDOWN_SECONDS)
        self.repeat(self._expire, EXPIRE_SECONDS)

    def stop(self) -> None:
        self.stopped.set()
        with suppress(ReelgateError, OSError):
            remove_heartbeat(self.home, self.source.remote, self.name)
            if self.source.remote:
                self.log.send(self.source.remote)
        self._share_jobs()

    def repeat(self, step: Callable[[], None], seconds: float) -> None:
        """In a thread of its own, so that a slow shadow or remote never delays a rollback."""

        def loop() -> None:
            while not self.stopped.is_set():
                try:
                    step()
                except Exception:
                    logger.exception("A background step failed, and will be tried again")
                self.stopped.wait(seconds)

        threading.Thread(target=loop, daemon=True).start()

    def predict(self, upload: Upload, options: ScoreOptions, seconds: float) -> dict[str, Any]:
        """Call this through `executor`."""
        started = time.perf_counter()
        with self.production.using() as pool:
            if not pool:
                raise ReelgateError("No model is loaded yet.")
            answer, properties = pool.score(
                upload.path, upload.name, options, seconds, lambda: upload.cancelled() or self.stopped.is_set()
            )
        self.metrics.verdicts.labels(pool.version, answer.get("verdict", "unreadable")).inc()
        if answer.get("score") is not None:
            self.metrics.scores.labels(pool.version).observe(answer["score"])
        decision = {"id": upload.content_id, "model": pool.version}
        decision |= {key: answer[key] for key in ("file", "verdict", "score", "threshold", "error") if key in answer}
        with self._problem("The decision log cannot be written"):  # which must not cost the answer
            took = round(time.perf_counter() - started, 3)
            self.log.write("unreadable" if "error" in answer else "decision", decision | properties | {"took": took})
            if "error" not in answer and upload.path.exists():  # a job that was deleted meanwhile has no file
                self.shadow.offer(upload, decision)
                if why := self.review.reason_to_keep(upload.content_id, answer):
                    self.review.keep(upload.path, upload.content_id, why, decision)
        return answer

    def preview(self, path: Path) -> dict[str, Any]:
        """Call this through `executor`."""
        with self.production.using() as pool, suppress(UnreadableError):
            if pool and isinstance(found := pool.call(self.settings.timeout_seconds, "preview", path), dict):
                return found
        return {"size": [0, 0], "frames": []}

    def status(self) -> dict[str, Any]:
        problems = [self.production.problem, self.shadow.model.problem, *self._problems.values()]
        return {
            "name": self.name,
            "model": self.production.version,
            "shadow": self.shadow.status(),
            "problems": [problem for problem in problems if problem],
        }

    def _load(self, workers: int, niceness: int, version: str) -> Pool:
        file_bytes = self.settings.file_memory_gb * 2**30
        return Pool(self.source.model(version), version, workers, self.scratch, niceness, file_bytes)

    def _follow_production(self) -> None:
        with self._problem("The registry cannot be read"):
            if not (wanted := self.source.state()["production"]):
                raise ReelgateError("no model is in production. Promote one.")
            self.production.switch_to(wanted)

    def _heartbeat(self) -> None:
        """At once if the models or the problems have changed, and otherwise at intervals."""
        status = self.status()
        models = {"production": status["model"], "shadow": self.shadow.model.version}
        if (state := (models, status["problems"])) != self._last_heartbeat[0]:
            self.metrics.set_status(*state)
        elif time.monotonic() < self._last_heartbeat[1] + INTERVAL_SECONDS:
            return
        self._last_heartbeat = state, time.monotonic()
        with self._problem("The service cannot report"):
            write_heartbeat(self.home, self.source.remote, status)
            if self.source.remote:
                self.log.send(self.source.remote)

    def _share_jobs(self) -> None:
        if isinstance(self.job_store, SharedJobStore) and self.source.remote:
            with self._problem("Jobs cannot be shared with other replicas"):
                self.job_store.sync()

    def _take_down(self) -> None:
        """A purge cannot reach a replica's disk, so the service erases its own copies."""
        with self._problem("The takedowns cannot be read"):
            if self.source.remote:
                exchange_takedowns(self.home, self.source.remote, send=False)
            if (takedowns := Takedowns.of(self.home)).entries != self._takedowns.entries:
                self.review.erase(takedowns)
                self.job_store.erase(takedowns.ids)
                self._takedowns = takedowns

    def _expire(self) -> None:
        self.review.expire()
        self.job_store.expire(self.settings.keep_days)
        self.log.expire(self.settings.keep_days, self.source.remote)

    @contextmanager
    def _problem(self, what: str) -> Iterator[None]:
        """Carry on after a failure, and show it in the status until the same step succeeds."""
        try:
            yield
        except (ReelgateError, OSError) as error:
            if what not in self._problems:
                logger.warning("%s: %s", what, error)
            self._problems = self._problems | {what: f"{what}: {error}"}
        else:
            self._problems = {key: words for key, words in self._problems.items() if key != what}
