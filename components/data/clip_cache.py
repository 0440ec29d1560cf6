"""Clips on disk, by the video's content and the input's declaration, so that nothing is extracted twice."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from reelgate.components.cluster.connection import connected
from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.code import code_digest
from reelgate.components.common.errors import UnreadableError
from reelgate.components.common.files import atomic, digest, read_cached, read_json, write_json
from reelgate.components.common.parallel import TRANSFERS, in_threads
from reelgate.components.common.progress import track
from reelgate.components.common.remote import Remote
from reelgate.components.common.worker_processes import Crash, in_processes
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.transfer import Transfer, on_node
from reelgate.components.video.clips import ROW_FACTS, Clip, Footage, read_clips
from reelgate.components.video.copies import altered, original_id
from reelgate.components.video.inputs import Input

Job = tuple[str, list[Input]]  # a video or a copy of one, and the inputs that are missing of it


class ClipCache:
    """With a cluster's address, its nodes extract. The pictures then stay in the remote until they are read here."""

    def __init__(self, workspace: WorkspaceDir, sweep: SweepSettings | None = None) -> None:
        self.workspace, self.cluster = workspace, sweep if sweep and sweep.address else None
        self._folders: dict[Input, Path] = {}

    @cached_property
    def transfer(self) -> Transfer:
        return Transfer.of(self.workspace)

    def folder(self, spec: Input) -> Path:
        if spec not in self._folders:
            self._folders[spec] = self.workspace.cache / "clips" / digest(code_digest("video"), spec.model_dump())
        return self._folders[spec]

    def pixels(self, content_id: str, spec: Input) -> Path:
        return self.folder(spec) / f"{content_id}.npy"

    def record(self, content_id: str, spec: Input) -> Path:
        """Written after the pixels, so it marks a clip as done."""
        return self.folder(spec) / f"{content_id}.json"

    def fill(self, ids: Iterable[str], inputs: Sequence[Input]) -> int:
        """Extract what is missing or damaged, decoding each video once. Returns how many videos that took."""
        ids, inputs = list(dict.fromkeys(ids)), list(dict.fromkeys(inputs))
        jobs = self._unshared(ids, inputs) if self.cluster else self._missing(ids, inputs)
        if self.cluster and jobs:
            done = self._on_cluster(jobs, self.cluster)
        else:
            done = zip(jobs, in_processes(partial(_extract, self.workspace), jobs), strict=True)
        task = "Finding faces" if any(original_id(any_id) == any_id for any_id, _ in jobs) else "Making twins"
        for (content_id, specs), result in track(done, task, len(jobs)):
            for spec in specs if isinstance(result, Crash) else ():
                write_json(self.record(content_id, spec), {"problem": result.cause})  # type: ignore[union-attr]
        return len(jobs)

    def footage(self, content_id: str, inputs: Iterable[Input], pictures: bool = True) -> Footage:
        """What `read_clips` gave, with the pixels left on disk, or left out. It raises what that raised."""
        clips, notes = {}, []
        for spec in inputs:
            record = read_json(self.record(content_id, spec))
            if "problem" in record:
                raise UnreadableError(content_id, record["problem"])
            if pictures and self.cluster and not self.has(content_id, spec):
                self._shared(path := self.pixels(content_id, spec)).fetch(path)
            notes = record["notes"]
            clips[spec] = Clip(
                pixels=np.load(self.pixels(content_id, spec), mmap_mode="r") if pictures else np.zeros(0, np.uint8),
                faces=np.array(record["faces"], int),
                times=np.array(record["times"]),
                boxes=np.array(record["boxes"], np.float32).reshape(-1, 4),
                runs=np.array(record["runs"], int),
                sampled=record["sampled"],
                broken=record["broken"],
            )
        return Footage(clips, notes)

    def clip(self, content_id: str, spec: Input, pictures: bool = True) -> Clip:
        return self.footage(content_id, [spec], pictures).clips[spec]

    def bring(self, content_id: str, inputs: Iterable[Input], transfer: Transfer) -> None:
        """On a node: fetch a video's clips."""
        for spec in inputs:
            shared, record, pixels = transfer.shared(self.folder(spec)), *self._files(content_id, spec)
            (shared / record.name).fetch(record)
            if not self.has(content_id, spec):
                (shared / pixels.name).fetch(pixels)

    def send(self, content_id: str, spec: Input, transfer: Transfer) -> None:
        for file in reversed(self._files(content_id, spec)):
            if file.exists():
                (transfer.shared(file.parent) / file.name).store(file)

    def _files(self, content_id: str, spec: Input) -> tuple[Path, Path]:
        return self.record(content_id, spec), self.pixels(content_id, spec)

    def _shared(self, file: Path) -> Remote:
        return self.transfer.shared(file.parent) / file.name

    def has(self, content_id: str, spec: Input) -> bool:
        record = read_cached(self.record(content_id, spec))
        return record is not None and ("problem" in record or is_whole_array(self.pixels(content_id, spec)))

    def _missing(self, ids: Sequence[str], inputs: Sequence[Input]) -> list[Job]:
        return [(i, specs) for i in ids if (specs := [spec for spec in inputs if not self.has(i, spec)])]

    def _unshared(self, ids: Sequence[str], inputs: Sequence[Input]) -> list[Job]:
        """What neither side has. What only one has is sent to the other, of the remote's only the records."""
        there = {spec: self.transfer.shared(self.folder(spec)).names() for spec in inputs}

        def lacking(content_id: str) -> Job:
            specs = []
            for spec in inputs:
                if (record := self.record(content_id, spec)).name in there[spec]:
                    if read_cached(record) is None:
                        self._shared(record).fetch(record)
                elif self.has(content_id, spec):
                    self.send(content_id, spec, self.transfer)
                else:
                    specs.append(spec)
            return content_id, specs

        return [job for job in track(in_threads(lacking, ids, TRANSFERS), "Sharing clips", len(ids)) if job[1]]

    def _on_cluster(self, jobs: Sequence[Job], settings: SweepSettings) -> Iterator[tuple[Job, Crash | None]]:
        def offered(job: Job) -> tuple[Job, Remote]:
            return job, self.transfer.offer(self.workspace.stored_video(original_id(job[0])))

        with connected(settings.address):
            from reelgate.components.cluster.tasks import in_tasks

            work = partial(_extract_on_node, self.transfer)
            for (job, _), result in in_tasks("Extraction", work, in_threads(offered, jobs, TRANSFERS), settings):
                content_id, specs = job
                for spec in specs:
                    record = {"problem": result.cause} if isinstance(result, Crash) else result[spec]
                    write_json(self.record(content_id, spec), record)
                    if isinstance(result, Crash):
                        self.send(content_id, spec, self.transfer)
                yield job, None


def is_whole_array(path: Path) -> bool:
    """False for one that is missing or cut short."""
    try:
        np.load(path, mmap_mode="r")
    except (FileNotFoundError, EOFError, ValueError):
        return False
    return True


def _extract_on_node(transfer: Transfer, offered: tuple[Job, Remote]) -> dict[Input, Any]:
    (content_id, inputs), video = offered
    with on_node() as workspace:
        video.fetch(workspace.video(original_id(content_id)))
        _extract(workspace, (content_id, inputs))
        cache = ClipCache(workspace)
        for spec in inputs:
            cache.send(content_id, spec, transfer)
        return {spec: read_json(cache.record(content_id, spec)) for spec in inputs}


def _extract(workspace: WorkspaceDir, job: Job) -> None:
    cache, (any_id, inputs) = ClipCache(workspace), job
    try:
        if all(cache.has(original_id(any_id), spec) for spec in inputs):
            footage = cache.footage(original_id(any_id), inputs)
        else:
            footage = read_clips(workspace.stored_video(original_id(any_id)), inputs)
    except UnreadableError as error:
        for spec in inputs:
            write_json(cache.record(any_id, spec), {"problem": error.cause})
        return
    for spec, original in footage.clips.items():
        clip = altered(original, spec, any_id)
        with atomic(cache.pixels(any_id, spec)) as scratch:
            np.save(scratch, clip.pixels)
        record: dict[str, Any] = {name: getattr(clip, name).tolist() for name in ROW_FACTS}
        record |= {"sampled": clip.sampled, "broken": clip.broken, "notes": footage.notes}
        write_json(cache.record(any_id, spec), record)
