"""Jobs on disk, so that they outlive a restart: an upload until it is scored, and then only its result."""

import shutil
import time
import uuid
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

Check = dict[str, Any]


class Checks:
    """A job's files are named after its video's content, so that a purge finds them."""

    def __init__(self, home: WorkspaceDir) -> None:
        self._home, self._folder = home, home.traffic / "checks"
        self._claims: dict[str, BaseFileLock] = {}

    def create(self, upload: Upload, explain: bool, preview: bool) -> Check:
        check = {"format": FORMAT, "id": uuid.uuid4().hex, "time": now(), "file": upload.name, "content": upload.id}
        check |= {"status": "waiting", "explain": explain, "preview": preview, "result": None}
        write_text(self._home.traffic / ".gitignore", "*\n")
        with atomic(self._file(check, "upload")) as scratch:
            shutil.move(upload.path, scratch)
        self._claim(check)
        write_json(self._file(check, "json"), check)
        return check

    def orphans(self) -> list[Check]:
        """The unfinished jobs that no running service has, which are now this one's."""
        unfinished = (check for check in self.recent()[::-1] if check["status"] in UNFINISHED)
        return [check | {"status": "waiting"} for check in unfinished if self._claim(check)]

    def upload_of(self, check: Check) -> Upload:
        return Upload(self._file(check, "upload"), check["file"], check["content"])

    def save(self, check: Check) -> None:
        if self._file(check, "json").exists():  # or else it was deleted or purged meanwhile
            write_json(self._file(check, "json"), check)

    def finish(self, check: Check) -> None:
        self.save(check)
        for kind in ("upload", "progress", "lock"):
            self._file(check, kind).unlink(missing_ok=True)
        if claim := self._claims.pop(check["id"], None):
            claim.release()

    def get(self, name: str) -> Check | None:
        check = next(filter(None, map(read_cached, self._folder.glob(f"*.{name}.json"))), None)
        return check and check | {"progress": self._progress(check)}

    def recent(self, most: int = MOST_KEPT) -> list[Check]:
        checks = filter(None, map(read_cached, self._newest_first()[:most]))
        return sorted(
            (check | {"progress": self._progress(check)} for check in checks), key=lambda c: c["time"], reverse=True
        )

    def delete(self, check: Check) -> None:
        for kind in ("json", "upload"):
            self._file(check, kind).unlink(missing_ok=True)

    def erase(self, content_id: str) -> None:
        for file in self._folder.glob(f"{content_id}.*"):
            file.unlink(missing_ok=True)

    def expire(self, days: int) -> None:
        for place, file in enumerate(self._newest_first()):
            if (place >= MOST_KEPT or _changed(file) < time.time() - 86_400 * days) and (check := read_cached(file)):
                self.delete(check)

    def _progress(self, check: Check) -> float:
        return float(read_cached(self._file(check, "progress")) or 0) if check["status"] in UNFINISHED else 1

    def _claim(self, check: Check) -> bool:
        """The system frees the lock when its service ends."""
        with suppress(Timeout):
            (lock := FileLock(self._file(check, "lock"), thread_local=False)).acquire(timeout=0)
            self._claims[check["id"]] = lock
            return True
        return False

    def _newest_first(self) -> list[Path]:
        return sorted(self._folder.glob("[!.]*.json"), key=_changed, reverse=True)

    def _file(self, check: Check, kind: str) -> Path:
        return self._folder / f"{check['content']}.{check['id']}.{kind}"


def _changed(file: Path) -> float:
    with suppress(FileNotFoundError):
        return file.stat().st_mtime
    return 0
