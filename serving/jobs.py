"""Files that are handed in and scored in turn, while their senders poll or go away."""

import asyncio
import threading
from typing import Any

from fastapi import HTTPException, Request

from reelgate.serving.checks import Check
from reelgate.serving.desk import Desk
from reelgate.serving.pool import Asked

PICTURE_SECONDS = 600  # that faces and frames wait in memory for whoever asked for them
PICTURES = ("pictures", "heat", "capsules")


class Jobs:
    """Used from the event loop alone."""

    def __init__(self, desk: Desk) -> None:
        self.desk, self.checks, self.settings = desk, desk.runtime.checks, desk.settings
        self._workers = asyncio.Semaphore(max(1, self.settings.worker_count - 1))  # one stays free for requests
        self._running: dict[str, tuple[asyncio.Task, threading.Event]] = {}
        self._pictured: dict[str, dict[str, Any]] = {}

    def resume(self) -> None:
        for check in self.checks.orphans():
            self.desk.count("jobs", 1)
            self._start(check)

    async def submit(self, request: Request, explain: bool, preview: bool) -> Check:
        upload = await self.desk.admit("jobs", request)
        try:
            check = await self.desk.in_thread(self.checks.create, upload, explain, preview)
        except BaseException:
            self.desk.leave("jobs", upload)
            raise
        self._start(check)
        return check | {"progress": 0}

    def get(self, name: str, take_pictures: bool = False) -> Check:
        if not (check := self.checks.get(name)):
            raise HTTPException(404, "There is no such job. It may have been deleted, or have expired.")
        whole = self._pictured.pop(name, None) if take_pictures else None
        return check | {"result": whole} if whole else check

    def delete(self, name: str) -> None:
        """One that is unfinished is cancelled, which frees its worker."""
        self.checks.delete(self.get(name, take_pictures=True))
        if name in self._running:
            task, cancelled = self._running[name]
            cancelled.set()
            if task.get_name() == "waiting":
                task.cancel()

    def _start(self, check: Check) -> None:
        task = asyncio.create_task(self._run(check, cancelled := threading.Event()), name="waiting")
        self._running[check["id"]] = task, cancelled

        def ended(_: asyncio.Task) -> None:
            del self._running[check["id"]]
            self.desk.count("jobs", -1)
            if cancelled.is_set():
                self.checks.finish(check)

        task.add_done_callback(ended)

    async def _run(self, check: Check, cancelled: threading.Event) -> None:
        while not self.desk.runtime.production.version:  # just after a restart
            await asyncio.sleep(0.2)
        asked = Asked(check["explain"], check["preview"], progress=True)
        try:
            async with self._workers, self.desk.workers:
                self._running[check["id"]][0].set_name("running")
                self.checks.save(check | {"status": "running"})
                upload = self.checks.upload_of(check)
                result = await self.desk.decide(upload, asked, self.settings.job_timeout_seconds, cancelled)
        except HTTPException as error:
            if self.desk.runtime.stopped.is_set():  # the next service takes it up
                return
            result = {"file": check["file"], "error": error.detail}
        if (kept := result if self.settings.keep_faces else _without_pictures(result)) != result:
            self._pictured[check["id"]] = result
            asyncio.get_running_loop().call_later(PICTURE_SECONDS, self._pictured.pop, check["id"], None)
        self.checks.finish(check | {"status": "failed" if "error" in result else "done", "result": kept})


def _without_pictures(result: dict[str, Any]) -> dict[str, Any]:
    plain = {name: value for name, value in result.items() if name != "preview"}
    if "explained" in plain:
        plain["explained"] = [
            face | {"streams": [stream | {kind: [] for kind in PICTURES} for stream in face["streams"]]}
            for face in plain["explained"]
        ]
    return plain
