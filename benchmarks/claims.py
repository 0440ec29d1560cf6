"""The papers' claims, each weighed by the study that is made for it."""

from collections.abc import Mapping

from benchmarks.common import Figures, Setting
from benchmarks.studies import footage, outcomes_of, rounds_of
from reelgate.components.evaluation.metrics import Columns
from reelgate.components.studies.catalogue import STUDIES
from reelgate.components.studies.design import Choices, Options
from reelgate.components.studies.findings import pool, weigh_claim

STILLS = {"size": 96, "margin": 1.0, "samples": 1, "sharpen": 0, "blur": 0, "trunk": "resnet18.a1_in1k"}
STILLS_TRAINING = {"epochs": 3, "draws": 1, "batch": 32, "rate": 3e-3, "pairs": True, "keep": "last"}


def still_claims(setting: Setting, seeds: int = 3) -> Figures:
    """The claims that single pictures can answer, on 5,000 faces from DFDC."""
    store, pictures = footage(setting, "stills", "dfdc-faces")
    choices = Choices(Options(seeds=seeds), changes=lambda _: STILLS | {"training": STILLS_TRAINING})
    figures = {}
    for name in ("routing", "capsules"):
        outcomes = outcomes_of(store, rounds_of(store, STUDIES[name].arms(choices), choices, pictures))
        figures[name] = _weighed(name, {label: pool(own).columns for label, own in outcomes.items()})
    return figures


def _weighed(study: str, arms: Mapping[str, Columns]) -> Figures:
    claims = [weigh_claim(claim, arms) for claim in STUDIES[study].claims]
    return {"arms": {label: columns.auc() for label, columns in arms.items()}, "claims": list(filter(None, claims))}
