"""Footage that is kept for people to label, where the team has opted in."""

import shutil
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reelgate.components.common.files import atomic, now, read_cached, remove, write_json
from reelgate.components.common.workspace import Workspace
from reelgate.components.data.manifest import LABELS
from reelgate.components.data.mix import REVIEWED
from reelgate.components.data.takedowns import Takedowns, kept_footage
from reelgate.components.video.source import STILL_SUFFIXES, VIDEO_SUFFIXES
from reelgate.serving.settings import ServingSettings

FORMAT = 1
MOST_CASES = 2000


class Review:
    """A case is two files named after the content, so that a purge finds them."""

    def __init__(self, home: Workspace, settings: ServingSettings) -> None:
        self._folder, self.exports, self._settings = home.traffic / "review", home.traffic / REVIEWED, settings
        self._home, self._lock, self._takedowns = home, threading.Lock(), Takedowns()

    def reason_to_keep(self, content_id: str, answer: Mapping[str, Any]) -> str | None:
        if answer["score"] is None:
            return None  # with no face, nothing could be learned from it
        if abs(answer["score"] - answer["threshold"]) < self._settings.uncertain_within:
            return "uncertain"
        return "random" if int(content_id[:8], 16) / 16**8 < self._settings.random_share else None

    def keep(self, path: Path, content_id: str, why: str, facts: Mapping[str, Any]) -> None:
        if not self._settings.keep_footage or any(self.exports.glob(f"*/{content_id}.*")):
            return
        if Takedowns.of(self._home).cover_file(content_id, path):
            return
        with self._lock:
            if not (case := self.case(content_id)):
                sizes = [file.stat().st_size for file in self._folder.glob("*.footage")]
                if len(sizes) >= MOST_CASES or sum(sizes) + path.stat().st_size > self._settings.max_kept_gb * 2**30:
                    return
                with atomic(self.footage(content_id)) as scratch:
                    shutil.copyfile(path, scratch)
                case = {"format": FORMAT, "id": content_id, "time": now(), "why": [], "label": None}
            write_json(self._record(content_id), case | dict(facts) | {"why": sorted({*case["why"], why})})

    def cases(self) -> list[dict[str, Any]]:
        found = (read_cached(file) for file in self._folder.glob("[!.]*.json"))
        return sorted(filter(None, found), key=lambda case: (case["time"], case["id"]))

    def case(self, content_id: str) -> dict[str, Any] | None:
        return read_cached(self._record(content_id))

    def footage(self, content_id: str) -> Path:
        return self._folder / f"{content_id}.footage"

    def label(self, content_id: str, label: str | None) -> dict[str, Any] | None:
        with self._lock:
            if case := self.case(content_id):
                write_json(self._record(content_id), case := case | {"label": label})
            return case

    def discard(self, content_id: str) -> None:
        with self._lock:
            remove(self.footage(content_id))
            remove(self._record(content_id))

    def export(self) -> dict[str, int]:
        """Move the labelled cases into real/ and fake/ folders."""
        moved = dict.fromkeys(LABELS, 0)
        with self._lock:
            for case in (case for case in self.cases() if case["label"]):
                suffix = Path(case["file"]).suffix.lower()
                name = case["id"] + (suffix if suffix in VIDEO_SUFFIXES | STILL_SUFFIXES else ".mp4")
                (self.exports / case["label"]).mkdir(parents=True, exist_ok=True)
                if (footage := self.footage(case["id"])).exists():
                    footage.replace(self.exports / case["label"] / name)
                    moved[case["label"]] += 1
                remove(self._record(case["id"]))
        return moved

    def expire(self) -> None:
        oldest = time.time() - 86_400 * self._settings.keep_days
        for file in list(self._folder.glob("*.footage")):
            if file.stat().st_mtime < oldest and not (self.case(file.stem) or {}).get("label"):
                self.discard(file.stem)

    def take_down(self) -> None:
        """Erase what new takedowns cover. A purge does so in its own workspace, but cannot reach a replica's disk."""
        if (takedowns := Takedowns.of(self._home)).entries != self._takedowns.entries:
            for file in kept_footage(self._home):
                if takedowns.cover_file(file.stem, file):
                    remove(file)
                    self.discard(file.stem)
            self._takedowns = takedowns

    def _record(self, content_id: str) -> Path:
        return self._folder / f"{content_id}.json"
