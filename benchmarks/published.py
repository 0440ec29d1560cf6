"""The published detectors: on footage that they have not seen, and under splits like those of their papers."""

from collections.abc import Sequence

import numpy as np

from benchmarks.claims import SMALL, STILLS, STILLS_TRAINING
from benchmarks.common import Figures, Setting
from benchmarks.studies import footage, outcomes_of, rounds_of
from reelgate.components.evaluation.metrics import summarise
from reelgate.components.studies.design import Arm, Choices, Options
from reelgate.components.studies.findings import pool

DETECTORS = ("conv-lstm", "sae-glstm-capsule", "resnext-lstm", "capsule-lstm", "icapsnet-tsf", "capsule")
HOLDOUTS = ("celeb-df", "uadfv")

# Changes to the paper presets, so that each trains in a few minutes on one core.
BRIEF = {"epochs": 3, "draws": 80, "batch": 32, "keep": "last"}
CAPSULES = {"capsule_width": 16, "routing_iterations": 3}
GRAPH = {"grid": 8, "code": 64, "hidden": 16}
SPATIAL = SMALL | CAPSULES | {"routing": "idra", "interval": 5, "samples": 16, "margin": 0.8}
LONGER = BRIEF | {"draws": 240}  # for the networks that start from random weights
BY_FRAME = [
    Arm("conv-lstm without the LSTM", "conv-lstm", {"lstm": False, "training": LONGER | {"rate": 3e-4}}, split="frame"),
    Arm("sae-glstm-capsule", "sae-glstm-capsule", GRAPH | {"training": LONGER | {"rate": 3e-3}}, split="frame"),
    Arm("icapsnet-tsf, spatial stream", "capsule", SPATIAL | {"training": BRIEF | {"rate": 3e-3}}, split="frame"),
]
ON_STILLS = {"size": 96, "margin": 1.0, "interval": 10, "samples": 1, "training": STILLS_TRAINING}
BY_GROUP = [
    Arm("capsule", "capsule", STILLS | CAPSULES | ON_STILLS),
    Arm("sae-glstm-capsule on pixels", "sae-glstm-capsule", GRAPH | ON_STILLS),
    Arm("sae-glstm-capsule on ResNet-18", "sae-glstm-capsule", GRAPH | ON_STILLS | {"trunk": STILLS["trunk"]}),
]


def published(setting: Setting, detectors: Sequence[str] = DETECTORS) -> Figures:
    """The first values of each quick preset, in three folds by group of FaceForensics++ c23."""
    store, videos = footage(setting, "videos", "c23")
    holdouts, figures = footage(setting, "videos", *HOLDOUTS)[1], {}
    rounds = rounds_of(store, [Arm(name, name) for name in detectors], Choices(), videos, holdouts)
    for name, own in outcomes_of(store, rounds).items():
        found = summarise((pooled := pool(own)).table, pooled.rounds)
        figures[name] = {dataset: pool(own, dataset).columns.auc() for dataset in ("c23", *HOLDOUTS)}
        figures[name]["train_loss"] = {
            stream: float(np.mean([outcome.jobs[stream].curve[-1]["train_loss"] for outcome in own]))
            for stream in own[0].jobs
        }
        figures[name]["methods"] = {method: part["auc"] for method, part in found["methods"].items()}
    return figures


def protocols(setting: Setting) -> Figures:
    """Figures per picture, from the first fold. A split by frame tests on a fifth of the frames of every video."""
    figures = {}
    for workspace, dataset, folds, arms in [("videos", "celeb-df", 5, BY_FRAME), ("stills", "dfdc-faces", 3, BY_GROUP)]:
        store, videos = footage(setting, workspace, dataset)
        rounds = rounds_of(store, arms, Choices(Options(folds=folds), "paper"), videos)
        for label, own in outcomes_of(store, (one for one in rounds if not one.fold.number), per_frame=True).items():
            found, (job,) = summarise(own[0].table), own[0].jobs.values()
            figures[f"{label}, {dataset}"] = {
                "pictures": len(own[0].table),
                "auc": found["auc"],
                "accuracy": found["rates"]["accuracy"],
                "train_loss": [epoch["train_loss"] for epoch in job.curve],
            }
    return figures
