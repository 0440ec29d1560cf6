"""What each trained stream makes of the videos that it is judged on, stored beside its weights."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors.torch import load_file

from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.compute import CPU
from reelgate.components.common.files import atomic
from reelgate.components.common.progress import track
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.training.examples import Example
from reelgate.components.training.features import with_features
from reelgate.components.training.jobs import LEARNED, Job, Worker, is_whole_array

JUDGED_SPLITS = ("val", "test")


def output_file(job: Job, example: Example, split: str) -> Path:
    """Named after the video, so that a purge finds it."""
    return job.folder / f"{example.id}.{split}.npy"


def store_outputs(jobs: Mapping[str, Job], workspace: WorkspaceDir, settings: SweepSettings) -> None:
    todo = {key: job for key, job in jobs.items() if _missing(job)}
    if not todo:
        return
    clips = ClipCache(workspace, settings)
    for job in todo.values() if clips.cluster else ():  # this runs here, so the pictures are fetched
        for content_id in job.examples.ids:
            clips.bring(content_id, [job.stream.input], clips.transfer)
    device = CPU if settings.gpus_per_trial == 0 else None
    ready = with_features(todo, workspace.cache, settings.feature_bytes, device).values()
    for job in track(ready, "Testing", len(todo)):
        _store(Worker(job, device), _missing(job))


def _missing(job: Job) -> list[tuple[Example, str]]:
    return [
        (e, split)
        for split in JUDGED_SPLITS
        for e in getattr(job.examples, split)
        if not is_whole_array(output_file(job, e, split))
    ]


def _store(worker: Worker, missing: Sequence[tuple[Example, str]]) -> None:
    job = worker.job
    worker.network.load_state_dict(load_file(job.folder / LEARNED), strict=False)
    for item, outputs in zip(missing, worker.outputs([example for example, _ in missing]), strict=True):
        with atomic(output_file(job, *item)) as scratch:
            np.save(scratch, outputs)
