"""Run the trainings of a sweep, none of them twice."""

import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.cache_versions import cache_version
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest
from reelgate.components.common.progress import say
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.evaluation.ranking import auc_error
from reelgate.components.training.grid import Training, inputs_of
from reelgate.components.training.imported_members import adopt
from reelgate.components.training.jobs import LEARNED, OUT_OF_FOLD, OUTPUTS, Epoch, Job
from reelgate.components.training.runner import Runner
from reelgate.components.training.sampler import Sampler
from reelgate.components.training.training_set import gather

HALFWAY = 0.5  # of the epochs: where early stopping ends the weakest trials
LEAST_GAP = 0.05  # of AUC


@dataclass(frozen=True)
class Trial:
    key: str
    name: str
    stream: str
    status: str  # trained, stopped, or "no data" where its input finds nothing to learn from
    curve: list[Epoch]
    kept: Epoch | None = None
    folder: str = ""  # in the cache


def run_sweep(
    workspace: WorkspaceDir,
    videos: Sequence[Video],
    trainings: Sequence[Training],
    seed: int,
    settings: SweepSettings,
    results: Path,
    weights: Mapping[str, float] | None = None,
) -> list[Trial]:
    """Train on the `train` videos and validate on the `val` ones. `results` gets a folder for each trained stream."""
    jobs = make_jobs(workspace, videos, trainings, seed, settings, weights)
    imported = {training.key: stream for training in trainings if (stream := training.stream()).imported}
    if not jobs and not imported:
        raise ReelgateError(why_untrainable(trainings))
    names = {training.key: training.name for training in trainings}
    _say_shares(jobs, trainings)
    halfway = {key: math.ceil(HALFWAY * job.stream.recipe.epochs) for key, job in jobs.items()}
    with Runner(workspace, jobs, names, settings) as runner:
        stopped: set[str] = set()
        if settings.stop_early:
            runner.run(halfway)
            stopped = to_stop_early(
                [t for t in trainings if t.key in jobs.keys() - runner.errors.keys()], jobs, halfway
            )
        runner.run({key: job.stream.recipe.epochs for key, job in jobs.items() if key not in stopped})
    runner.raise_errors()

    trials = []
    for training in {training.key: training for training in trainings}.values():
        trial = Trial(key := training.key, training.name, training.stream_name, "no data", [])
        if key in jobs:
            trial = replace(trial, folder=jobs[key].folder.name)
        if key in imported:
            adopt(imported[key], videos, ClipCache(workspace, settings), results / key)
            trial = replace(trial, status="trained")
        elif key in stopped:
            trial = replace(trial, status="stopped", curve=jobs[key].curve[: halfway[key]])
        elif key in jobs:
            trial = replace(trial, status="trained", curve=jobs[key].curve, kept=jobs[key].kept(jobs[key].curve))
            (results / key).mkdir(parents=True, exist_ok=True)
            for file in filter(Path.exists, (jobs[key].folder / name for name in (LEARNED, OUTPUTS, OUT_OF_FOLD))):
                shutil.copyfile(file, results / key / file.name)
        trials.append(trial)
    return trials


def make_jobs(
    workspace: WorkspaceDir,
    videos: Sequence[Video],
    trainings: Sequence[Training],
    seed: int,
    settings: SweepSettings | None = None,
    weights: Mapping[str, float] | None = None,
) -> dict[str, Job]:
    """One for each training that finds something to learn from. `weights` are those of datasets."""
    cache = ClipCache(workspace, settings)
    cache.fill((video.id for video in videos), inputs_of(trainings))
    data = digest(
        sorted((v.id, v.split, v.label, v.dataset, v.group, v.footage, v.periods) for v in videos), weights or {}
    )
    examples, jobs = {}, {}
    for key, training in {training.key: training for training in trainings}.items():
        recipe = (stream := training.stream()).recipe
        if stream.imported:
            continue
        seen = stream.input, stream.blueprint.steps, stream.cacheable, recipe.folds, *recipe.twins.items()
        if seen not in examples:
            examples[seen] = gather(videos, stream, cache, weights or {})
        if examples[seen].usable:
            folder = workspace.cache / "trials" / digest(key, data, seed, cache_version("trials"))
            jobs[key] = Job(stream, examples[seen], seed, folder, versions=training.versions)
    return jobs


def _say_shares(jobs: Mapping[str, Job], trainings: Sequence[Training]) -> None:
    for name, job in {
        training.stream_name: jobs[training.key] for training in trainings if training.key in jobs
    }.items():
        shares = Sampler(job.examples, job.stream).dataset_shares()
        words = ", ".join(f"{share:.0%} from {dataset}" for dataset, share in sorted(shares.items()))
        twins = sum(job.examples.twins.values())
        say(f"  The {name} stream draws {words}" + (f"; {twins:.0%} of its fakes are twins" if twins else ""))


def why_untrainable(trainings: Sequence[Training]) -> str:
    names = " and ".join(sorted({training.detector for training in trainings}))
    if all(training.stream().needs_motion for training in trainings):
        return (
            f"{names} needs motion, and finds none in both classes of the training and validation data. "
            "Add videos, or for stills choose a detector of single frames, such as vit-lora."
        )
    return f"{names} finds no faces of both classes to train and validate on. Add more videos."


def to_stop_early(trainings: Sequence[Training], jobs: Mapping[str, Job], halfway: Mapping[str, int]) -> set[str]:
    """Trials that are clearly behind their stream's best at the same epoch, in every detector that has them.

    All trials get there before any is judged, so the order in which they run decides nothing.
    """
    so_far = {t.key: max(point["val_auc"] for point in jobs[t.key].curve[: halfway[t.key]]) for t in trainings}
    hopeful = set()
    for training in trainings:
        rivals = (t for t in trainings if (t.detector, t.stream_name) == (training.detector, training.stream_name))
        gap = max(so_far[rival.key] for rival in rivals) - so_far[training.key]
        if gap <= _clear_gap(jobs[training.key], so_far[training.key]):
            hopeful.add(training.key)
    return so_far.keys() - hopeful


def _clear_gap(job: Job, value: float) -> float:
    fakes = sum(example.fake for example in job.examples.val)
    return max(LEAST_GAP, 2 * auc_error(value, fakes, len(job.examples.val) - fakes))
