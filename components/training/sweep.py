"""Run the trainings of a sweep, none of them twice."""

import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reelgate.components.common.code import code_digest
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest
from reelgate.components.common.workspace import Workspace
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.evaluation.metrics import auc_error
from reelgate.components.training.examples import gather
from reelgate.components.training.grid import Training, inputs_of
from reelgate.components.training.loop import CODE, HEAD, OUTPUTS, Job, Point, kept_epoch
from reelgate.components.training.runner import Runner
from reelgate.components.training.settings import SweepSettings

HALFWAY = 0.5  # of the epochs: where hopeless trials stop
LEAST_GAP = 0.05  # of AUC


@dataclass(frozen=True)
class Trial:
    key: str
    name: str
    stream: str
    status: str  # trained, stopped, failed, or "no data" where its input finds nothing to learn from
    curve: list[Point]
    kept: Point | None = None
    error: str = ""


def run_sweep(
    workspace: Workspace,
    videos: Sequence[Video],
    trainings: Sequence[Training],
    seed: int,
    settings: SweepSettings,
    results: Path,
) -> list[Trial]:
    """Train on the `train` videos and validate on the `val` ones. `results` gets a folder for each trained stream."""
    jobs = make_jobs(workspace, videos, trainings, seed)
    if not jobs:
        raise ReelgateError("No stream finds faces of both classes to train and validate on. Add more videos.")
    names = {training.key: training.name for training in trainings}
    halfway = {key: math.ceil(HALFWAY * job.stream.recipe.epochs) for key, job in jobs.items()}
    with Runner(workspace, jobs, names, settings) as runner:
        stopped: set[str] = set()
        if settings.stop_early:
            runner.run(halfway)
            stopped = hopeless([t for t in trainings if t.key in jobs.keys() - runner.errors.keys()], jobs, halfway)
        runner.run({key: job.stream.recipe.epochs for key, job in jobs.items() if key not in stopped})

    trials = []
    for training in trainings:
        trial = Trial(key := training.key, training.name, training.stream_name, "no data", [])
        if key in runner.errors:
            trial = replace(trial, status="failed", error=runner.errors[key])
        elif key in stopped:
            trial = replace(trial, status="stopped", curve=jobs[key].curve[: halfway[key]])
        elif key in jobs:
            trial = replace(trial, status="trained", curve=jobs[key].curve, kept=kept_epoch(jobs[key].curve))
            (results / key).mkdir(parents=True, exist_ok=True)
            for name in (HEAD, OUTPUTS):
                shutil.copyfile(jobs[key].folder / name, results / key / name)
        trials.append(trial)
    return trials


def make_jobs(
    workspace: Workspace, videos: Sequence[Video], trainings: Sequence[Training], seed: int
) -> dict[str, Job]:
    cache, inputs = ClipCache(workspace), inputs_of(trainings)
    cache.fill((video.id for video in videos), inputs)
    examples = {spec: gather(videos, spec, cache) for spec in inputs}
    data = digest(sorted((v.id, v.split, v.label, v.dataset, v.group, v.footage) for v in videos))
    return {
        t.key: Job(stream, found, seed, workspace.cache / "trials" / digest(t.key, data, seed, code_digest(*CODE)))
        for t in trainings
        if (found := examples[(stream := t.stream()).input]).usable
    }


def hopeless(trainings: Sequence[Training], jobs: Mapping[str, Job], halfway: Mapping[str, int]) -> set[str]:
    """Trials that are clearly behind their stream's best at the same epoch.

    All trials get there before any is judged, so the order in which they run decides nothing.
    """
    so_far = {t.key: max(point["val_auc"] for point in jobs[t.key].curve[: halfway[t.key]]) for t in trainings}
    stopped = set()
    for training in trainings:
        rivals = (t for t in trainings if (t.detector, t.stream_name) == (training.detector, training.stream_name))
        gap = max(so_far[rival.key] for rival in rivals) - so_far[training.key]
        if gap > _clear_gap(jobs[training.key], so_far[training.key]):
            stopped.add(training.key)
    return stopped


def _clear_gap(job: Job, value: float) -> float:
    fakes = sum(example.fake for example in job.examples.val)
    return max(LEAST_GAP, 2 * auc_error(value, fakes, len(job.examples.val) - fakes))
