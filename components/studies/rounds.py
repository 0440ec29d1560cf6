"""Lay out a study's trainings, and run them through Ray."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest
from reelgate.components.common.strict import merged
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.data.store import Store
from reelgate.components.detectors.catalogue import find_detector
from reelgate.components.evaluation.scores import ties_of, unseen
from reelgate.components.studies.design import Arm, Choices, Study, Unit
from reelgate.components.studies.folds import Fold, make_folds
from reelgate.components.training.grid import Point, Training, expand
from reelgate.components.training.jobs import Job
from reelgate.components.training.runner import Runner
from reelgate.components.training.sweep import make_jobs
from reelgate.components.training.training_set import read

Grid = tuple[list[Point], list[Training]]


@dataclass(frozen=True)
class Round:
    """One arm in one fold, with one seed."""

    arm: Arm
    fold: Fold
    seed: int
    points: list[Point]
    jobs: dict[str, Job]  # by the training's key; those that find nothing to learn from are missing
    fit: list[Video]
    tested: list[Video]


def grid_of(arm: Arm, study: Study, choices: Choices) -> Grid:
    settings = merged(choices.settings(arm.detector), arm.changes)
    points, trainings = expand(find_detector(arm.detector), choices.preset, settings)
    if study.per_frame and (len(points[0].trainings) > 1 or any(t.stream().needs_motion for t in trainings)):
        raise ReelgateError(f"{arm.detector} does not score single frames. Choose one that does, such as cnn.")
    return points, trainings


def lay_out(
    arms: Sequence[tuple[Arm, Grid]],
    choices: Choices,
    videos: Sequence[Video],
    holdouts: Sequence[Video],
    store: Store,
    settings: SweepSettings,
) -> list[Round]:
    clips = ClipCache(store.workspace)

    @cache
    def folds(unit: Unit) -> list[tuple[Fold, list[Video]]]:
        """Each with all that it tests."""
        return [
            (
                fold,
                fold.of_splits("test")
                + (unseen(holdouts, ties_of(fold.of_splits("train", "val")), store.fingerprints) if holdouts else []),
            )
            for fold in make_folds(videos, choices.asked.folds, unit, choices.asked.unseen)
        ]

    rounds = []
    for arm, (points, trainings) in arms:
        for fold, tested in folds(arm.split):
            fit = [video for video in fold.of_splits("train", "val") if arm.dataset in ("", video.dataset)]
            for seed in choices.seeds:
                jobs = make_jobs(store.workspace, fit, trainings, seed, settings, choices.weights)
                jobs = {key: _in_fold(job, fold, tested, clips) for key, job in jobs.items()}
                rounds.append(Round(arm, fold, seed, points, jobs, fit, tested))
    return rounds


def _in_fold(job: Job, fold: Fold, tested: Sequence[Video], clips: ClipCache) -> Job:
    whole = {"train": job.examples.train, "val": job.examples.val, "test": read(tested, job.stream, clips)}
    examples = replace(job.examples, **{split: fold.part(part, split) for split, part in whole.items()})  # type: ignore[arg-type]
    if fold.unit == "frame":  # the videos alone do not tell these folds apart
        job = replace(job, folder=job.folder.with_name(digest(job.folder.name, fold.number, fold.total)))
    return replace(job, examples=examples)


def train_all(rounds: Sequence[Round], store: Store, settings: SweepSettings) -> dict[str, Job]:
    """Every distinct job, by its folder's name. Arms and studies that have a training in common share it."""
    with Runner(store.workspace, settings) as runner:
        for one in rounds:
            for job in one.jobs.values():
                runner.add(job.folder.name, job, f"{one.arm.label}, fold {one.fold.number + 1}")
        runner.run({key: job.epochs for key, job in runner.jobs.items()})
    runner.raise_errors()
    return runner.jobs
