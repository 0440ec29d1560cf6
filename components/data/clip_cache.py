"""Clips on disk, by the video's content and the input's declaration, so that nothing is extracted twice."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from reelgate.components.common.code import code_digest
from reelgate.components.common.errors import UnreadableError
from reelgate.components.common.files import atomic, digest, read_json, write_json
from reelgate.components.common.parallel import cores, in_processes, in_threads
from reelgate.components.common.progress import track
from reelgate.components.common.workspace import Workspace
from reelgate.components.video.blending import self_blend
from reelgate.components.video.clips import Clip, Footage, read_clips
from reelgate.components.video.inputs import Input

BLENDED = ".blended"  # after an id, it names a self-blended copy of that video


class ClipCache:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._folders: dict[Input, Path] = {}

    def folder(self, spec: Input) -> Path:
        if spec not in self._folders:
            self._folders[spec] = self.workspace.cache / "clips" / digest(code_digest("video"), spec.model_dump())
        return self._folders[spec]

    def pixels(self, content_id: str, spec: Input) -> Path:
        return self.folder(spec) / f"{content_id}.npy"

    def fill(self, ids: Iterable[str], inputs: Sequence[Input]) -> int:
        """Extract what is missing, decoding each video once. Returns how many videos that took."""
        jobs = [(i, missing) for i in dict.fromkeys(ids) if (missing := self._missing(i, inputs))]
        # Threads start at once, but beyond a few cores they queue for the interpreter.
        run = in_processes if cores() > 2 and len(jobs) > 4 * cores() else in_threads
        return sum(1 for _ in track(run(partial(_extract, self), jobs), "Finding faces", len(jobs)))

    def footage(self, content_id: str, inputs: Iterable[Input]) -> Footage:
        """What `read_clips` gave, with the pixels left on disk. It raises what that raised."""
        clips, notes = {}, []
        for spec in inputs:
            record = read_json(self._record(content_id, spec))
            if "problem" in record:
                raise UnreadableError(content_id, record["problem"])
            notes = record["notes"]
            clips[spec] = Clip(
                pixels=np.load(self.pixels(content_id, spec), mmap_mode="r"),
                faces=np.array(record["faces"], int),
                times=np.array(record["times"]),
                boxes=np.array(record["boxes"], np.float32).reshape(-1, 4),
                runs=np.array(record["runs"], int),
                sampled=record["sampled"],
                broken=record["broken"],
            )
        return Footage(clips, notes)

    def clip(self, content_id: str, spec: Input) -> Clip:
        return self.footage(content_id, [spec]).clips[spec]

    def _record(self, content_id: str, spec: Input) -> Path:
        return self.folder(spec) / f"{content_id}.json"

    def _missing(self, content_id: str, inputs: Sequence[Input]) -> list[Input]:
        return [spec for spec in inputs if not self._record(content_id, spec).exists()]


def _extract(cache: ClipCache, job: tuple[str, list[Input]]) -> None:
    content_id, inputs = job
    path = cache.workspace.stored_video(content_id.removesuffix(BLENDED))
    try:
        footage = read_clips(path, inputs)
    except UnreadableError as error:
        for spec in inputs:
            write_json(cache._record(content_id, spec), {"problem": error.cause})
        return
    for spec, clip in footage.clips.items():
        if content_id.endswith(BLENDED):
            clip = _blended(clip, spec, content_id)
        with atomic(cache.pixels(content_id, spec)) as scratch:
            np.save(scratch, clip.pixels)
        record: dict[str, Any] = {name: getattr(clip, name).tolist() for name in ("faces", "times", "boxes", "runs")}
        record |= {"sampled": clip.sampled, "broken": clip.broken, "notes": footage.notes}
        write_json(cache._record(content_id, spec), record)  # last, since it marks the clip as done


def _blended(clip: Clip, spec: Input, content_id: str) -> Clip:
    """Each picture is forged in its own way. Flow cannot be."""
    if spec.kind == "flow" or not len(clip.pixels):
        return clip
    random = np.random.default_rng(int(digest(content_id), 16))
    return replace(
        clip, pixels=np.concatenate([self_blend(crop[None], spec.margin, random)[1] for crop in clip.pixels])
    )
