"""Run the trainings of a sweep, none of them twice."""

import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import write_json
from reelgate.components.common.progress import say
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.manifest import Video
from reelgate.components.evaluation.ranking import auc_error
from reelgate.components.training.grid import Training
from reelgate.components.training.imported_members import adopt
from reelgate.components.training.job_maker import JobMaker
from reelgate.components.training.jobs import LEARNED, OUT_OF_FOLD, OUTPUTS, Epoch, Job
from reelgate.components.training.runner import Runner
from reelgate.components.training.sampler import Sampler
from reelgate.components.training.search import Search
from reelgate.components.training.search_space import SearchSpace

SEARCHED = "searched.json"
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
    spaces: Sequence[SearchSpace] = (),
) -> list[Trial]:
    """Train on the `train` videos and validate on the `val` ones. `results` gets a folder for each trained stream.

    With spaces to search, `trainings` are their corners, and `results` also gets the trainings and points tried.
    """
    make = JobMaker(workspace, videos, seed, settings, weights)
    if not (jobs := make(trainings)) and not any(training.stream().imported for training in trainings):
        raise ReelgateError(why_untrainable(trainings))
    _say_shares(jobs, trainings)
    with Runner(workspace, settings) as runner:
        if spaces:
            search = Search(runner, make)
            for space in spaces:
                search.run(space)
            trainings, epochs = search.tried(), search.epochs
            found = {"trainings": [*map(asdict, trainings)], "points": [*map(asdict, search.points)]}
            write_json(results / SEARCHED, found)
        else:
            epochs = _run_grid(runner, trainings, jobs)

    trials = []
    for key, training in {training.key: training for training in trainings}.items():
        trial = Trial(key, training.name, training.stream_name, "no data", [])
        if (stream := training.stream()).imported:
            adopt(stream, videos, make.clips, results / key)
            trial = replace(trial, status="trained")
        elif job := runner.jobs.get(key):
            trial = replace(trial, status="stopped", curve=job.curve[: epochs[key]], folder=job.folder.name)
            if epochs[key] == job.epochs:
                trial = replace(trial, status="trained", kept=job.kept(job.curve))
                (results / key).mkdir(parents=True, exist_ok=True)
                for file in filter(Path.exists, (job.folder / name for name in (LEARNED, OUTPUTS, OUT_OF_FOLD))):
                    shutil.copyfile(file, results / key / file.name)
        trials.append(trial)
    return trials


def _run_grid(runner: Runner, trainings: Sequence[Training], jobs: Mapping[str, Job]) -> dict[str, int]:
    """Returns the epoch at which each job ended."""
    for training in (training for training in trainings if training.key in jobs):
        runner.add(training.key, jobs[training.key], training.name)
    epochs = {key: job.epochs for key, job in jobs.items()}
    # A training without a rival cannot fall behind, so a sweep of such ones need not pause.
    if runner.settings.stop_early and len({(t.detector, t.stream_name) for t in trainings}) < len(trainings):
        runner.run(halfway := {key: math.ceil(HALFWAY * job.epochs) for key, job in jobs.items()})
        sound = [training for training in trainings if training.key in jobs.keys() - runner.errors.keys()]
        epochs |= {key: halfway[key] for key in to_stop_early(sound, jobs, halfway)}
    runner.run(epochs)
    runner.raise_errors()
    return epochs


def make_jobs(
    workspace: WorkspaceDir,
    videos: Sequence[Video],
    trainings: Sequence[Training],
    seed: int,
    settings: SweepSettings | None = None,
    weights: Mapping[str, float] | None = None,
) -> dict[str, Job]:
    return JobMaker(workspace, videos, seed, settings, weights)(trainings)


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
    continuing = set()
    for training in trainings:
        rivals = (t for t in trainings if (t.detector, t.stream_name) == (training.detector, training.stream_name))
        gap = max(so_far[rival.key] for rival in rivals) - so_far[training.key]
        if gap <= _clear_gap(jobs[training.key], so_far[training.key]):
            continuing.add(training.key)
    return so_far.keys() - continuing


def _clear_gap(job: Job, value: float) -> float:
    fakes = sum(example.fake for example in job.examples.val)
    return max(LEAST_GAP, 2 * auc_error(value, fakes, len(job.examples.val) - fakes))
