"""The papers' claims, each weighed by the study that is made for it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from benchmarks.common import Figures, Setting
from benchmarks.studies import footage, outcomes_of, rounds_of
from reelgate.components.evaluation.metrics import Columns
from reelgate.components.studies.catalogue import STUDIES, WEIGHTS
from reelgate.components.studies.design import Arm, Choices, Claim, Options
from reelgate.components.studies.findings import pool, weigh_claim
from reelgate.components.studies.results import Outcome

STILLS = {"size": 96, "margin": 1.0, "samples": 1, "sharpen": 0, "blur": 0, "trunk": "resnet18.a1_in1k"}
STILLS_TRAINING = {"epochs": 3, "draws": 1, "batch": 32, "rate": 3e-3, "pairs": True, "keep": "last"}

SMALL = {"trunk": "resnet18.a1_in1k", "size": 112, "align": False}
# The paper's intervals and λ, and the same short training for both streams.
PAPERS_BEST = {"spatial_interval": 10, "temporal_interval": 5, "fusion_weight": 0.8, "flow_repeats": 1}
VIDEOS: dict[str, dict[str, Any]] = {
    "icapsnet-tsf": SMALL | PAPERS_BEST | {"samples": 16, "training": {"epochs": 1, "draws": 64}},
    "capsule-lstm": SMALL | {"training": {"epochs": 1, "draws": 8}},
    "capsule": {"training": {"epochs": 1, "draws": 80}},
}
# The arms that the papers' claims are about.
ARMS = {"intervals": r"dra, .*", "frame-selection": r"capsule-lstm, .*|capsule, equal.*", "detectors": r"conv-lstm.*"}
ON_STREAMS = [
    Claim("Spatial beats temporal", "1", ["0"]),
    Claim("Fusion helps, at the paper's λ", "0.8", ["1", "0"]),
    Claim("Fusion helps, at the preset's λ", "0.2", ["1", "0"]),
    Claim("λ = 0.8 is best", "0.8", [f"{weight:g}" for weight in WEIGHTS if weight != 0.8]),
]
ELSEWHERE = ("celeb-df", "uadfv", "dfdc", "swaps", "lip-sync", "generated-heads")


def still_claims(setting: Setting) -> Figures:
    """The claims that single pictures can answer, on 5,000 faces from DFDC."""
    store, pictures = footage(setting, "stills", "dfdc-faces")
    figures = {}
    for name, seeds in {"routing": 1, "capsules": 2}.items():
        choices = Choices(Options(seeds=seeds), changes=lambda _: STILLS | {"training": STILLS_TRAINING})
        outcomes = outcomes_of(store, rounds_of(store, STUDIES[name].arms(choices), choices, pictures))
        figures[name] = _weighed(STUDIES[name].claims, {label: pool(own).columns for label, own in outcomes.items()})
    return figures


def stream_claims(setting: Setting) -> Figures:
    """The claims about the flagship's two streams, with its quick preset. One training of each serves every λ."""
    arms = [Arm(f"{weight:g}", "icapsnet-tsf", {"fusion_weight": weight}) for weight in WEIGHTS]
    return _on_videos(setting, arms, Choices(Options(seeds=2)), ON_STREAMS)


def frame_claims(setting: Setting, studies: Sequence[str] = tuple(ARMS)) -> Figures:
    """The claims about which frames to take, and about reading them in order."""
    choices, figures = Choices(Options(["conv-lstm"]), changes=lambda detector: VIDEOS.get(detector, {})), {}
    for name in studies:
        arms = [arm for arm in STUDIES[name].arms(choices) if re.fullmatch(ARMS[name], arm.label)]
        figures[name] = _on_videos(setting, arms, choices, STUDIES[name].claims)
    return figures


def _on_videos(setting: Setting, arms: Sequence[Arm], choices: Choices, claims: Sequence[Claim]) -> Figures:
    """Trained on FaceForensics++ c23. Tested on it out of fold, and on that and all other video samples pooled."""
    store, videos = footage(setting, "videos", "c23")
    outcomes = outcomes_of(store, rounds_of(store, arms, choices, videos, footage(setting, "videos", *ELSEWHERE)[1]))
    return {
        "c23": _weighed(claims, {label: pool(own).columns for label, own in outcomes.items()}),
        "pooled": _weighed(claims, {label: _everything(own) for label, own in outcomes.items()}),
    }


def _everything(outcomes: Sequence[Outcome]) -> Columns:
    rows = [(row, number) for number, outcome in enumerate(outcomes) for row in outcome.table]
    return Columns.of([row for row, _ in rows], [number for _, number in rows])


def _weighed(claims: Sequence[Claim], arms: Mapping[str, Columns]) -> Figures:
    aucs = {label: columns.auc() for label, columns in arms.items()}
    return {"arms": aucs, "claims": [weigh_claim(claim, arms) for claim in claims]}
