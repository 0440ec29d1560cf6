"""The flagship's video AUC on FaceForensics++, cross-validated by group."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks.baselines import usual_boxes
from benchmarks.common import ONE_POINT, Figures, Setting, faceforensics, quick, workers
from reelgate.components.common.parallel import cores, in_threads
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data import clip_cache
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.evaluation.metrics import summarise
from reelgate.components.evaluation.score_cache import ScoreCache
from reelgate.components.training import selection
from reelgate.components.training.features import with_features
from reelgate.components.training.grid import inputs_of
from reelgate.components.training.loop import train
from reelgate.components.training.sweep import make_jobs
from reelgate.components.video.finder import Finder

FOLDS = 5


def accuracy(setting: Setting) -> Figures:
    """In each fold the whole quick sweep, choice and calibration are done afresh, without the fold's videos."""
    return cross_validate(*faceforensics(setting))


def finder(setting: Setting) -> Figures:
    """One point of the sweep, on our faces and on the baseline's, which searches every frame."""
    figures = {}
    for name in ("ours", "baseline"):
        workspace, videos = faceforensics(setting, f"finder-{name}")
        searching = patch.object(Finder, "_faces", lambda _self, _number, frame: usual_boxes(frame))
        # Threads, because other processes would not see the patch.
        with searching if name == "baseline" else nullcontext(), patch.object(clip_cache, "in_processes", in_threads):
            ClipCache(workspace).fill((video.id for video in videos), inputs_of(quick(**ONE_POINT)[1]))
        result = cross_validate(workspace, videos, **ONE_POINT)
        figures[name] = {key: result[key] for key in ("auc", "auc_interval", "mean_of_folds")}
    return figures


def cross_validate(workspace: WorkspaceDir, videos: Sequence[Video], **changes: Any) -> Figures:
    """Each fold is tested once, with the next as validation data and the other three for training."""
    points, trainings = quick(**changes)
    fake, groups = [video.fake for video in videos], [video.group for video in videos]
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0)
    folds = [[videos[row] for row in rows] for _, rows in splitter.split(fake, fake, groups)]
    tables, chosen = [], []
    with workers(min(cores(), len(trainings))) as pool:
        for number, tested in enumerate(folds):
            val, *others = folds[number + 1 :] + folds[:number]
            fit = [replace(v, split="val") for v in val] + [replace(v, split="train") for fold in others for v in fold]
            results = workspace.root / f"fold{number}"
            jobs = {
                key: replace(job, folder=results / key) for key, job in make_jobs(workspace, fit, trainings, 0).items()
            }
            jobs = with_features(jobs, workspace.cache, 2**40)
            list(pool.map(train, sorted(jobs.values(), key=lambda job: -job.stream.input.size)))
            best = selection.rank(points, dict.fromkeys(jobs, "trained"), fit, results)[0][0]
            selection.build(best, trainings, fit, results, ClipCache(workspace))[0].save(results)
            tables.append(ScoreCache(results, ClipCache(workspace)).scores(tested))
            chosen.append(best.values)
    pooled = summarise([row for table in tables for row in table])
    each = [summarise(table)["auc"] for table in tables]
    return {**pooled, "folds": each, "mean_of_folds": float(np.mean(each)), "chosen": chosen}
