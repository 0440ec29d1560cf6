"""What the default detector catches on footage from elsewhere, at its own threshold, and what it costs."""

import copy
import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.common import FACEFORENSICS, Figures, Setting, timed, untrained_bundle, workers
from reelgate.components.common.files import digest
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.add_dataset import add_dataset
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.manifest import Video
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.evaluation.metrics import summarise
from reelgate.components.evaluation.operating_point import OperatingPoint
from reelgate.components.evaluation.score_cache import ScoreCache
from reelgate.components.evaluation.scores import Score, unseen
from reelgate.components.evaluation.slices import slices
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.layers import transformer
from reelgate.components.studies.folds import make_folds
from reelgate.components.training import selection
from reelgate.components.training.features import with_features
from reelgate.components.training.grid import expand, inputs_of
from reelgate.components.training.loop import train
from reelgate.components.training.sweep import make_jobs
from reelgate.components.video.clips import read_clips
from tests.support.unversioned import Unversioned

FOLDS = 3
TRAINED = {"c23": ("faceforensics", "*/c23/*"), "portraits": ("portraits", "*"), "dfdc-faces": ("dfdc-faces", "*")}
ELSEWHERE = {name: (name, "*") for name in ("celeb-df", "uadfv", "dfdc")}
ELSEWHERE |= {name: ("modern", f"{name}/*") for name in ("swaps", "lip-sync", "generated-heads")}


class Arm(NamedTuple):
    detector: str
    datasets: tuple[str, ...]
    folds: int = 1  # of the three, that are run


ARMS = {
    "default": Arm("lora-tsf", ("c23", "portraits"), FOLDS),
    "portraits alone": Arm("lora-tsf", ("portraits",)),
    "with dfdc-faces": Arm("lora-tsf", ("c23", "portraits", "dfdc-faces")),
    "vit-probe": Arm("vit-probe", ("c23", "portraits"), FOLDS),
}


def default(setting: Setting) -> Figures:
    """In each fold the sweep, the choice, the calibration and the threshold are done afresh, as `retrain` does them."""
    store = Unversioned(WorkspaceDir(setting.scratch / "default"))
    for name, (folder, pattern) in (TRAINED | ELSEWHERE | {"c40": ("faceforensics", "*/c40/*")}).items():
        request = Request(name, setting.samples / folder, setting.scratch, [pattern])
        add_dataset(store, request, "train" if name in TRAINED else "holdout")
    inputs = inputs_of(expand(CATALOGUE["lora-tsf"], "quick", {})[1])
    ClipCache(store.workspace).fill((v.id for v in store.current() if v.dataset != "dfdc-faces"), inputs)
    figures = {}
    with workers() as pool:
        runs = {
            name: [pool.submit(_run, store.workspace.root, a, n) for n in range(a.folds)] for name, a in ARMS.items()
        }
        for name, own in runs.items():
            figures[name] = _figures([run.result() for run in own])
            print(json.dumps({name: figures[name]}), file=sys.stderr, flush=True)
    return figures


def _run(root: Path, arm: Arm, fold: int) -> list[Score]:
    store = Unversioned(workspace := WorkspaceDir(root))
    everything, results = store.current(), root / "results" / digest(arm, fold)
    placed = [video for name in arm.datasets for video in _sides([v for v in everything if v.dataset == name], fold)]
    fit = [video for video in placed if video.split != "test"]
    points, trainings = expand(CATALOGUE[arm.detector], "quick", {})
    jobs = {key: replace(job, folder=results / key) for key, job in make_jobs(workspace, fit, trainings, 0).items()}
    for job in with_features(jobs, workspace.cache, 2**40).values():
        train(job)
    statuses = {training.key: "trained" if training.key in jobs else "no data" for training in trainings}
    best, clips = selection.rank(points, statuses, fit, results)[0][0], ClipCache(workspace)
    bundle = selection.build(best, trainings, fit, results, clips, OperatingPoint().false_positive_rate)[0]
    bundle.save(results)
    tested = [video for video in everything if video.dataset != "dfdc-faces"]
    return ScoreCache(results, clips).scores(unseen(tested, bundle.seen, store.fingerprints))


def _sides(videos: Sequence[Video], fold: int) -> list[Video]:
    """Stills are dealt out by their group's name, since real ones alone cannot be stratified."""
    if not videos[0].still:
        return make_folds(videos, FOLDS, "group")[fold].videos
    places = (divmod(int(digest(video.group), 16) % (4 * FOLDS), 4) for video in videos)
    sides = ("test" if own == fold else "train" if part else "val" for own, part in places)
    return [replace(video, split=side) for video, side in zip(videos, sides, strict=True)]


def _figures(tables: Sequence[list[Score]]) -> Figures:
    """Videos are ranked only against those that the same model scored."""
    parts: dict[str, list[tuple[Score, int]]] = defaultdict(list)
    for fold, table in enumerate(tables):
        for row in table:
            for name in (row.dataset, *(["elsewhere"] if row.dataset in ELSEWHERE else [])):
                parts[name].append((row, fold))
    figures = {}
    for name, rows in parts.items():
        found = summarise([row for row, _ in rows], [fold for _, fold in rows])
        figures[name] = {key: found[key] for key in ("real", "fake", "auc", "auc_interval")}
        figures[name] |= {key: found["rates"].get(key) for key in ("recall", "false_positive_rate")}
    figures["elsewhere_by_fold"] = [
        {name: rate["value"] for name, rate in summarise(rows)["rates"].items() if name in ("recall", "specificity")}
        for rows in ([row for row in table if row.dataset in ELSEWHERE] for table in tables)
    ]
    studio = slices([row for row, _ in parts["portraits"] if row.extra])
    return figures | {
        column: {
            value: [own["real"], own["false_positive_rate"], own["false_positive_rate_interval"]]
            for value, own in found.items()
        }
        for column, found in studio.items()
    }


def trunk(setting: Setting) -> Figures:
    """The default's verdicts in other arithmetic, and its time against the flagship's. Run `default` before it."""
    bundle = Bundle.load(setting.scratch / "default/results" / digest(ARMS["default"], 0))
    paths, ours, flagship = (
        sorted(setting.samples.glob(FACEFORENSICS))[::4],
        Predictor(bundle),
        Predictor(untrained_bundle()),
    )
    seconds = [sum(timed(partial(model.predict, path))[0] for path in paths) / len(paths) for model in (ours, flagship)]
    footage, quantised = [read_clips(path, ours.inputs) for path in paths], copy.deepcopy(bundle)
    torch.ao.quantization.quantize_dynamic(quantised.networks["spatial"].trunk, {torch.nn.Linear}, inplace=True)

    def run(model: Predictor) -> tuple[float, np.ndarray]:
        return timed(lambda: np.array([model.judge(one, model.outputs(one)).score for one in footage]))

    found = {"bfloat16": run(ours)}
    with patch.object(transformer, "mixed_precision", nullcontext):
        found |= {"float32": run(ours), "int8": run(Predictor(quantised))}
    (base, exact), threshold = found["float32"], bundle.scoring.threshold
    return {"clips": len(paths), "seconds": seconds[0], "times_the_flagships": seconds[0] / seconds[1]} | {
        name: {
            "speed": base / took,
            "largest_difference": float(np.abs(scores - exact).max()),
            "other_verdicts": int(((scores >= threshold) != (exact >= threshold)).sum()),
        }
        for name, (took, scores) in found.items()
    }
