"""A job store for replicas. Each copies its jobs' records to the remote, so that any of them can answer for any job."""

import json
import time
from collections.abc import Callable, Container
from contextlib import suppress
from typing import Any

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.serving.job_store import MOST_KEPT, UNFINISHED, Job, JobStore, new_id, newest_first
from reelgate.serving.uploads import Upload

RECORDS, DELETIONS = "jobs", "deleted-jobs"  # folders beside the published registry
REFRESH_SECONDS, LOST_SECONDS = 60, 300  # an unfinished record is rewritten this often, and given up at this age
LOST = "The replica that had this job has stopped. Submit the file again."


class SharedJobStore(JobStore):
    """The replica's own disk comes first, so its own jobs go on while the remote is down. Uploads never leave it."""

    def __init__(self, home: WorkspaceDir, remote: Callable[[], Remote]) -> None:
        super().__init__(home)
        self._remote = remote
        self._pending: dict[str, Any] = {}  # the jobs whose record may yet change, and what was last sent of each
        self._finished: dict[str, Job] = {}  # a cache of the other replicas' recent records

    def create(self, upload: Upload, explain: bool, preview: bool) -> Job:
        job = super().create(upload, explain, preview)
        with suppress(ReelgateError, OSError):  # at once, since the first poll may reach another replica
            self._send(job)
        self._pending[job["id"]] = None
        return job

    def claim_orphans(self) -> list[Job]:
        jobs = super().claim_orphans()
        self._pending |= dict.fromkeys(job["id"] for job in jobs)
        return jobs

    def get(self, job_id: str) -> Job | None:
        return super().get(job_id) or self._fetch(job_id)

    def recent(self, most: int) -> list[Job]:
        jobs = {job["id"]: job for job in super().recent(most)}
        with suppress(ReelgateError, OSError):
            ids = set(sorted((self._remote() / RECORDS).names())[-most:]) - set(jobs)
            theirs = {name: job for name in ids if (job := self._finished.get(name) or self._fetch(name))}
            self._finished = {name: job for name, job in theirs.items() if job["status"] == "done"}
            jobs |= theirs
        return newest_first(jobs.values())[:most]

    def delete(self, job: Job) -> None:
        if super().get(job["id"]):
            super().delete(job)
            self._pending[job["id"]] = None
        else:  # its replica finds this marker, and cancels it
            (self._remote() / DELETIONS / job["id"]).write(b"")
        with suppress(ReelgateError, OSError):
            (self._remote() / RECORDS).delete([job["id"]])

    def erase(self, content_ids: Container[str]) -> None:
        super().erase(content_ids)
        jobs = filter(None, map(self._fetch, (records := self._remote() / RECORDS).names()))
        records.delete(job["id"] for job in jobs if job["content"] in content_ids)

    def expire(self, days: int) -> None:
        super().expire(days)
        oldest, newest = new_id(-86_400 * days), new_id(86_400)  # earlier releases gave random ids
        with suppress(ReelgateError, OSError):
            for folder in (self._remote() / RECORDS, self._remote() / DELETIONS):
                names = sorted(folder.names())
                folder.delete({*names[:-MOST_KEPT], *(name for name in names if not oldest < name < newest)})

    def sync(self) -> None:
        """Carry out the deletions that other replicas received, and send what has changed."""
        for job_id in (deletions := self._remote() / DELETIONS).names():
            if job := super().get(job_id):
                self.delete(job)
                deletions.delete([job_id])
        for job_id, sent in list(self._pending.items()):
            if not (job := super().get(job_id)):
                (self._remote() / RECORDS).delete([job_id])
            elif (state := (job["status"], job["progress"], time.time() // REFRESH_SECONDS)) != sent:
                self._send(job)
                self._pending[job_id] = state
            if not job or (job["status"] not in UNFINISHED and super().get(job_id)):
                self._pending.pop(job_id, None)

    def _send(self, job: Job) -> None:
        (self._remote() / RECORDS / job["id"]).write(json.dumps(job | {"sent": time.time()}).encode())

    def _fetch(self, job_id: str) -> Job | None:
        job = json.loads((self._remote() / RECORDS / job_id).read() or "null")
        if job and job["status"] in UNFINISHED and time.time() - job["sent"] > LOST_SECONDS:
            return job | {"status": "failed", "result": {"file": job["file"], "error": LOST}}
        return job
