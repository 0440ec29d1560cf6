"""Clips on disk, by the video's content and the input's declaration, so that nothing is extracted twice.

Each input has a folder of records, which tell whose face each row of a clip is, and when and where. The pictures are
in another folder, which inputs share if they differ only in the frames that they pick.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from reelgate.components.cluster.connection import connected
from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.cache_versions import cache_version
from reelgate.components.common.errors import ReelgateError, UnreadableError
from reelgate.components.common.files import digest, read_cached, read_json, write_json
from reelgate.components.common.parallel import TRANSFERS, in_threads
from reelgate.components.common.progress import track
from reelgate.components.common.remote import Remote
from reelgate.components.common.worker_processes import Crash, in_processes
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.released_clips import released_files, released_footage
from reelgate.components.data.transfer import Transfer, on_node
from reelgate.components.video.clips import Clip, Footage, read_clips
from reelgate.components.video.copies import altered, original_id, stored_name
from reelgate.components.video.crop_file import NO_LANDMARKS, Crops, Packed, add_crops, packed
from reelgate.components.video.inputs import Input
from reelgate.components.video.landmarks import crop_landmarks

Job = tuple[str, list[Input]]  # a video or a copy of one, and the inputs that are missing of it
FRAME_CHOICE = {"samples", "pick", "burst", "seconds"}


class ClipCache:
    """With a cluster's address, its nodes extract. The pictures then stay in the remote until they are read here."""

    def __init__(self, workspace: WorkspaceDir, sweep: SweepSettings | None = None) -> None:
        self.workspace, self.cluster = workspace, sweep if sweep and sweep.address else None
        self.root = workspace.cache / "clips"

    @cached_property
    def transfer(self) -> Transfer:
        return Transfer.of(self.workspace)

    def folder(self, spec: Input) -> Path:
        """Of the records."""
        return self.root / _folder_names(spec)[0]

    def crops(self, spec: Input) -> Crops:
        return Crops(self.root / _folder_names(spec)[1], spec)

    def record(self, content_id: str, spec: Input) -> Path:
        """Written after the pictures, so it marks a clip as done."""
        return self.folder(spec) / f"{stored_name(content_id)}.json"

    def has(self, content_id: str, spec: Input) -> bool:
        record = read_cached(self.record(content_id, spec))
        return record is not None and ("problem" in record or self.crops(spec).has(content_id))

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
        """What `read_clips` gave, with or without the pixels. It raises what that raised."""
        clips, notes = {}, []
        for spec in inputs:
            record = read_json(self.record(content_id, spec))
            if "problem" in record:
                raise UnreadableError(content_id, record["problem"])
            if pictures and self.cluster:
                self.bring(content_id, [spec], self.transfer)
            clips[spec] = Clip.of(record, self.crops(spec).read(content_id) if pictures else None)
            notes = record["notes"]
        return Footage(clips, notes)

    def clip(self, content_id: str, spec: Input, pictures: bool = True) -> Clip:
        return self.footage(content_id, [spec], pictures).clips[spec]

    def bring(self, content_id: str, inputs: Iterable[Input], transfer: Transfer) -> None:
        """Fetch what is missing of a video's clips."""
        for spec in inputs:
            if read_cached(record := self.record(content_id, spec)) is None:
                transfer.shared(record).fetch(record)
            if not self.has(content_id, spec):
                fetch_crops(transfer, self.crops(spec), content_id)

    def send(self, content_id: str, inputs: Sequence[Input], transfer: Transfer) -> None:
        for file in filter(Path.exists, {self.crops(spec).file(content_id) for spec in inputs}):
            transfer.merge_into(file)  # the remote's may hold other inputs
            transfer.shared(file).store(file)
        for record in (self.record(content_id, spec) for spec in inputs):
            transfer.shared(record).store(record)

    def _missing(self, ids: Sequence[str], inputs: Sequence[Input]) -> list[Job]:
        return [(i, specs) for i in ids if (specs := [spec for spec in inputs if not self.has(i, spec)])]

    def _unshared(self, ids: Sequence[str], inputs: Sequence[Input]) -> list[Job]:
        """What is neither here nor in the remote. Clips that are only here are sent, and records are fetched."""
        there = {spec: self.transfer.shared(self.folder(spec)).names() for spec in inputs}

        def lacking(content_id: str) -> Job:
            unsent = []
            for spec in inputs:
                if (record := self.record(content_id, spec)).name not in there[spec]:
                    unsent.append(spec)
                elif read_cached(record) is None:
                    self.transfer.shared(record).fetch(record)
            self.send(content_id, here := [spec for spec in unsent if self.has(content_id, spec)], self.transfer)
            return content_id, [spec for spec in unsent if spec not in here]

        return [job for job in track(in_threads(lacking, ids, TRANSFERS), "Sharing clips", len(ids)) if job[1]]

    def _on_cluster(self, jobs: Sequence[Job], settings: SweepSettings) -> Iterator[tuple[Job, Crash | None]]:
        def offered(job: Job) -> tuple[Job, Remote]:
            return job, self.transfer.offer(self.workspace.stored_video(original_id(job[0])))

        with connected(settings.address):
            from reelgate.components.cluster.tasks import in_tasks

            work = partial(_extract_on_node, self.transfer, frozenset(self.transfer.clip_folders.names()))
            for (job, _), result in in_tasks("Extraction", work, in_threads(offered, jobs, TRANSFERS), settings):
                content_id, specs = job
                for spec in specs:
                    record = {"problem": result.cause} if isinstance(result, Crash) else result[spec]
                    write_json(self.record(content_id, spec), record)
                if isinstance(result, Crash):
                    self.send(content_id, specs, self.transfer)
                yield job, None


@cache
def _folder_names(spec: Input) -> tuple[str, str]:
    """Of the records, and of the pictures. A flow picture depends on the interval too."""
    shaping = spec.model_dump(exclude=FRAME_CHOICE | ({"interval"} if spec.kind == "rgb" else set()))
    return digest(cache_version("clips"), spec.model_dump()), digest(cache_version("clips"), shaping)


def fetch_crops(transfer: Transfer, crops: Crops, content_id: str) -> None:
    transfer.merge_into(file := crops.file(content_id))
    if not crops.has(content_id):  # as when two workspaces added inputs to it at the same moment
        (transfer.clip_folders / _folder_names(crops.spec)[0]).delete([f"{file.stem}.json"])
        raise ReelgateError(
            f"{transfer.shared(file).url} is missing or incomplete. Run the command again to remake it."
        )


def _extract_on_node(transfer: Transfer, folders: Set[str], offered: tuple[Job, Remote]) -> dict[Input, Any]:
    (content_id, inputs), video = offered
    with on_node() as workspace:
        cache = ClipCache(workspace)
        video.fetch(workspace.video(original_id(content_id)))
        for file in released_files(cache.root, content_id, inputs):
            if file.parent.name in folders and transfer.shared(file).exists():
                transfer.shared(file).fetch(file)
        _extract(workspace, (content_id, inputs))
        cache.send(content_id, inputs, transfer)
        return {spec: read_json(cache.record(content_id, spec)) for spec in inputs}


def _extract(workspace: WorkspaceDir, job: Job) -> None:
    cache, (any_id, inputs) = ClipCache(workspace), job
    try:
        footage = _original(cache, original_id(any_id), inputs)
    except UnreadableError as error:
        records: dict[Input, Any] = {spec: {"problem": error.cause} for spec in inputs}
    else:
        records, files = {}, defaultdict[Path, dict[Input, Packed]](dict)
        for spec, original in footage.clips.items():
            clip = altered(original, spec, any_id)
            blended = spec.kind == "rgb" and clip is original  # self-blending follows the landmarks
            points = crop_landmarks(clip.pixels, spec.margin) if blended else NO_LANDMARKS
            files[cache.crops(spec).file(any_id)][spec] = packed(clip.pixels, points)
            records[spec] = clip.record() | {"notes": footage.notes}
        for file, clips in files.items():
            add_crops(file, clips)
    for spec, record in records.items():
        write_json(cache.record(any_id, spec), record)
    for file in released_files(cache.root, any_id, inputs):
        file.unlink(missing_ok=True)


def _original(cache: ClipCache, content_id: str, inputs: Sequence[Input]) -> Footage:
    if all(cache.has(content_id, spec) for spec in inputs):
        return cache.footage(content_id, inputs)
    video = cache.workspace.stored_video(content_id)
    kept = released_footage(cache.root, video, inputs)
    if not (missing := [spec for spec in inputs if spec not in kept.clips]):
        return kept
    fresh = read_clips(video, missing)
    return Footage(kept.clips | fresh.clips, fresh.notes)
