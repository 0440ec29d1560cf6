"""Footage that is kept for people to label, where the team has opted in."""

import shutil
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reelgate.components.common.files import atomic, now, read_cached, remove, write_json
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.manifest import LABELS
from reelgate.components.data.mix import REVIEWED
from reelgate.components.data.takedowns import Takedowns, kept_footage
from reelgate.components.settings.serving import ServingSettings
from reelgate.components.video.source import STILL_SUFFIXES, VIDEO_SUFFIXES
from reelgate.serving.schemas import Label

FORMAT = 1
MOST_CASES = 2000


class ConflictError(Exception):
    """Two people labelled one case differently, and the second had not seen the first one's label."""


class Review:
    """A case is two files named after the content, so that a purge finds them."""

    def __init__(self, home: WorkspaceDir, settings: ServingSettings) -> None:
        self._folder, self.exports, self._settings = home.traffic / "review", home.traffic / REVIEWED, settings
        self._home, self._lock = home, threading.Lock()
        self._labels = home.traffic / "labels"  # the records of exported cases, with who labelled them
        self.dropped = 0  # uploads that were not kept since the review became full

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
                    self.dropped += 1
                    return
                self.dropped = 0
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

    def label(self, content_id: str, change: Label) -> dict[str, Any] | None:
        with self._lock:
            if not (case := self.case(content_id)):
                return None
            labels = case.get("labels", [])
            if "replaces" in change.model_fields_set and case["label"] not in (change.replaces, change.label):
                who = (labels[-1]["by"] if labels else "") or "Someone else"
                did = f"labelled it {case['label']}" if case["label"] else "took its label off"
                raise ConflictError(f"{who} {did} meanwhile. Look again, and label it once more if you disagree.")
            case |= {
                "label": change.label,
                "labels": [*labels, {"label": change.label, "by": change.by, "time": now()}],
            }
            write_json(self._record(content_id), case)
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
                    write_json(self._labels / f"{case['id']}.json", case)
                    moved[case["label"]] += 1
                remove(self._record(case["id"]))
        return moved

    def expire(self) -> None:
        oldest = time.time() - 86_400 * self._settings.keep_days
        for file in list(self._folder.glob("*.footage")):
            if file.stat().st_mtime < oldest and not (self.case(file.stem) or {}).get("label"):
                self.discard(file.stem)

    def erase(self, takedowns: Takedowns) -> None:
        for file in kept_footage(self._home):
            if takedowns.cover_file(file.stem, file):
                remove(file)
                self.discard(file.stem)
        for content_id in takedowns.ids:
            remove(self._labels / f"{content_id}.json")

    def _record(self, content_id: str) -> Path:
        return self._folder / f"{content_id}.json"
