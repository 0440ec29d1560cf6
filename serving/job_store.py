"""Jobs on disk, so that they outlive a restart: the upload until it is scored, and then only the result."""

import secrets
import shutil
import threading
import time
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from reelgate.components.common.files import atomic, now, read_cached, write_json, write_text
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.serving.uploads import Upload

FORMAT = 1
MOST_KEPT = 1000
UNFINISHED = ("waiting", "running")

Job = dict[str, Any]


def new_id(seconds_from_now: float = 0) -> str:
    """Ids sort by time, so that the newest jobs in a bucket are found without reading them all."""
    return f"{int(1000 * (time.time() + seconds_from_now)):012x}{secrets.token_hex(10)}"


class JobStore:
    """A job's files are named after its video's content, so that a purge finds them."""

    def __init__(self, home: WorkspaceDir) -> None:
        self._home, self._folder, self._lock = home, home.traffic / "checks", threading.Lock()
        self._claims: dict[str, BaseFileLock] = {}

    def create(self, upload: Upload, explain: bool, preview: bool) -> Job:
        job = {"format": FORMAT, "id": upload.path.name, "time": now(), "file": upload.name}
        job |= {"content": upload.content_id, "status": "waiting", "explain": explain, "preview": preview}
        write_text(self._home.traffic / ".gitignore", "*\n")
        with atomic(self._file(job, "upload")) as scratch:
            shutil.move(upload.path, scratch)
        self._claim(job)
        try:
            write_json(self._file(job, "json"), job := job | {"result": None, "progress": 0})
        except OSError:
            self.release(job)
            raise
        return job

    def claim_orphans(self) -> list[Job]:
        """The unfinished jobs that no running service has claimed, oldest first."""
        jobs = newest_first(map(self._read, self._records()))[::-1]
        return [job for job in jobs if job["status"] in UNFINISHED and self._claim(job)]

    def claimed(self) -> set[str]:
        return set(self._claims)

    def upload_of(self, job: Job) -> Upload:
        """Deleting or purging a job cancels it."""
        record = self._file(job, "json")
        return Upload(self._file(job, "upload"), job["file"], job["content"], lambda: not record.exists())

    def update(self, job: Job, **fields: Any) -> None:
        with self._lock:
            if self._file(job, "json").exists():
                write_json(self._file(job, "json"), job | fields)

    def release(self, job: Job) -> None:
        for kind in ("upload", "progress", "lock"):
            self._file(job, kind).unlink(missing_ok=True)
        if claim := self._claims.pop(job["id"], None):
            claim.release()

    def get(self, job_id: str) -> Job | None:
        return next(filter(None, map(self._read, self._folder.glob(f"*.{job_id}.json"))), None)

    def recent(self, most: int) -> list[Job]:
        return newest_first(map(self._read, self._records()[:most]))

    def delete(self, job: Job) -> None:
        with self._lock:
            self._file(job, "json").unlink(missing_ok=True)
        self.release(job)

    def erase(self, content_ids: Container[str]) -> None:
        for file in list(self._folder.glob("*")):
            if file.name.partition(".")[0] in content_ids:
                file.unlink(missing_ok=True)

    def expire(self, days: int) -> None:
        for rank, file in enumerate(self._records()):
            if (rank >= MOST_KEPT or _modified(file) < time.time() - 86_400 * days) and (job := read_cached(file)):
                self.delete(job)

    def _read(self, record: Path) -> Job | None:
        if not (job := read_cached(record)):
            return None
        progress = read_cached(self._file(job, "progress")) if job["status"] in UNFINISHED else 1
        return job | {"progress": float(progress or 0)}

    def _claim(self, job: Job) -> bool:
        """The system frees the lock when its service ends."""
        with suppress(Timeout):
            (lock := FileLock(self._file(job, "lock"), thread_local=False)).acquire(timeout=0)
            self._claims[job["id"]] = lock
        return job["id"] in self._claims

    def _records(self) -> list[Path]:
        return sorted(self._folder.glob("[!.]*.json"), key=_modified, reverse=True)

    def _file(self, job: Job, kind: str) -> Path:
        return self._folder / f"{job['content']}.{job['id']}.{kind}"


def newest_first(jobs: Iterable[Job | None]) -> list[Job]:
    return sorted(filter(None, jobs), key=lambda job: (job["time"], job["id"]), reverse=True)


def _modified(file: Path) -> float:
    with suppress(FileNotFoundError):
        return file.stat().st_mtime
    return 0
