"""The fingerprints of a workspace's videos, made once."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

import numpy as np

from reelgate.components.common.errors import UnreadableError
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import track
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.near_duplicates import same_footage
from reelgate.components.video.fingerprint import MOMENTS, SIDE, read_fingerprint


class Fingerprints:
    def __init__(self, workspace: WorkspaceDir) -> None:
        self.workspace = workspace

    def put(self, prints: Mapping[str, np.ndarray]) -> None:
        with self._open() as database:
            rows = ((content_id, thumbnails.tobytes()) for content_id, thumbnails in prints.items())
            database.executemany("REPLACE INTO fingerprints VALUES (?, ?)", rows)

    def erase(self, ids: Iterable[str]) -> None:
        with self._open() as database:
            database.execute("PRAGMA secure_delete = ON")
            database.executemany("DELETE FROM fingerprints WHERE id = ?", ((i,) for i in ids))

    def looks(self, ids: set[str], known: Collection[str] = ()) -> dict[str, int]:
        """A number for each of `ids`, and for the ids among `known`, that videos of the same footage share."""
        wanted = ids | {i for i in known if i.isalnum() and i not in ids and self.workspace.video(i).is_file()}
        found: list[str] = []
        prints = np.zeros((len(wanted), MOMENTS, SIDE, SIDE), np.uint8)
        for content_id, thumbnails in self.each(wanted):
            prints[len(found)] = thumbnails
            found.append(content_id)
        clusters = same_footage(prints[: len(found)])
        return dict(zip(found, clusters.tolist(), strict=True))

    def each(self, ids: set[str]) -> Iterator[tuple[str, np.ndarray]]:
        """In the order of the ids, less the videos that do not decode."""
        with self._open() as database:
            missing = sorted(ids - {row[0] for row in database.execute("SELECT id FROM fingerprints")})
        made = track(in_threads(self._make, missing), "Fingerprints", len(missing))
        for content_id, thumbnails in zip(missing, made, strict=True):
            if thumbnails is not None:
                self.put({content_id: thumbnails})
        with self._open() as database:
            for content_id, blob in database.execute("SELECT id, thumbnails FROM fingerprints ORDER BY id"):
                if content_id in ids:
                    yield content_id, np.frombuffer(blob, np.uint8).reshape(MOMENTS, SIDE, SIDE)

    def _make(self, content_id: str) -> np.ndarray | None:
        path = self.workspace.stored_video(content_id)
        with suppress(UnreadableError):
            return read_fingerprint(path)[1]
        return None

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.workspace.cache.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.workspace.cache / "fingerprints.sqlite")) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS fingerprints (id TEXT PRIMARY KEY, thumbnails BLOB)")
            yield database
