"""Score submitted files in the background, while their clients poll or go away.

BentoML's tasks cannot do this. They hold each upload in memory and then in SQLite, are wiped at every start, report no
progress, and cannot be cancelled.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from reelgate.serving.errors import as_http
from reelgate.serving.job_store import Job
from reelgate.serving.pool import ScoreOptions
from reelgate.serving.runtime import Runtime

PICTURE_SECONDS = 600  # that faces and frames wait in memory for the client that asked for them
PICTURES = ("pictures", "heat", "capsules")


class JobRunner:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.store, self.settings = runtime, runtime.job_store, runtime.settings
        self._queue = ThreadPoolExecutor(max(1, self.settings.worker_count - 1))  # one worker stays free for requests
        self._with_pictures: dict[str, tuple[float, dict[str, Any]]] = {}

    def start(self) -> None:
        self.runtime.repeat(self._forget_pictures, 10)
        for job in self.store.claim_orphans():
            self.store.update(job, status="waiting")
            self.submit(job)

    def submit(self, job: Job) -> None:
        self._queue.submit(self._wait_for_worker, job)

    def take_pictures(self, job: Job) -> Job:
        """The job with its whole result, the first time that it is asked for."""
        kept = job["result"] and self._with_pictures.pop(job["id"], None)
        return job | {"result": kept[1]} if kept else job

    def _wait_for_worker(self, job: Job) -> None:
        while not self.runtime.stopped.is_set():
            if self.runtime.production.version:  # there is none just after a restart
                return self.runtime.executor.submit(self._run, job).result()
            time.sleep(0.2)

    def _run(self, job: Job) -> None:
        options = ScoreOptions(job["explain"], job["preview"], progress=True)
        try:
            self.store.update(job, status="running")
            result = self.runtime.predict(self.store.upload_of(job), options, self.settings.job_timeout_seconds)
        except Exception as error:
            if self.runtime.stopped.is_set():  # the next service resumes it
                return
            result = {"file": job["file"], "error": as_http(error).detail}
        if (stored := result if self.settings.keep_faces else _without_pictures(result)) != result:
            self._with_pictures[job["id"]] = time.monotonic() + PICTURE_SECONDS, result
        try:
            self.store.update(job, status="failed" if "error" in result else "done", result=stored)
        finally:
            self.store.release(job)

    def _forget_pictures(self) -> None:
        for job_id, (deadline, _) in list(self._with_pictures.items()):
            if deadline < time.monotonic():
                self._with_pictures.pop(job_id, None)


def _without_pictures(result: dict[str, Any]) -> dict[str, Any]:
    plain = {name: value for name, value in result.items() if name != "preview"}
    if "explained" in plain:
        plain["explained"] = [
            face | {"streams": [stream | {kind: [] for kind in PICTURES} for stream in face["streams"]]}
            for face in plain["explained"]
        ]
    return plain
