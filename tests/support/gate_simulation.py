"""Simulated scores of a candidate and of production, with known true AUCs, put before the gate."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from reelgate.components.evaluation.operating_point import OperatingPoint
from reelgate.components.evaluation.scores import Score
from reelgate.components.gate.evidence import Evidence
from reelgate.components.gate.measurements import RECOMPRESSED
from reelgate.components.gate.policy import GateSettings
from reelgate.components.gate.rules import apply_rules
from reelgate.components.training.thresholds import best_threshold, threshold_for


class Case(NamedTuple):
    candidate: float  # true AUCs
    production: float
    recall: float = 1  # below 1, the candidate is production with a threshold that keeps this share of its recall
    best: float | None = None  # the AUC of a model that was live before


CASES = {
    "worse": Case(0.85, 0.90),
    "worse_near_the_top": Case(0.94, 0.99),
    "half_the_recall": Case(0.90, 0.90, recall=0.5),
    "half_the_recall_near_the_top": Case(0.99, 0.99, recall=0.5),
    "worse_than_the_best": Case(0.85, 0.85, best=0.90),
    "better": Case(0.90, 0.85),
}
GROUP, METHODS = 4, 2  # two real videos and two fakes of one scene
# Of a score's variance: the scene's share, and how much of all of it two models have in common.
SCENE, SHARED = 0.3, 0.5


def passes(case: Case, videos: int, seed: int, target: float | None = None) -> bool:
    policy = GateSettings().at(OperatingPoint(false_positive_rate=target))
    return all(
        rule.outcome in ("pass", "skipped") for rule in apply_rules(simulate(case, videos, seed, target), policy)
    )


def simulate(case: Case, videos: int, seed: int, target: float | None = None) -> Evidence:
    """Normal scores with these true AUCs. Each threshold comes from a validation set of the same size."""
    random = np.random.default_rng([seed, videos])
    fake, group = np.arange(videos) % 2 == 1, np.arange(videos) // GROUP

    def noise() -> np.ndarray:
        return SCENE**0.5 * random.normal(size=videos)[group] + (1 - SCENE) ** 0.5 * random.normal(size=videos)

    def model(auc: float) -> tuple[np.ndarray, float]:
        """Its log odds for the test videos, and its threshold for those."""
        gap = 2**0.5 * ndtri(auc) * (fake - 0.5)
        val = expit(gap + noise())
        threshold = threshold_for(val[~fake], target) if target else best_threshold(fake, val)
        return gap + SHARED**0.5 * common + (1 - SHARED) ** 0.5 * noise(), logit(threshold)

    def table(odds: np.ndarray, threshold: float) -> list[Score]:
        verdicts = np.where(odds >= threshold, "fake", "real")
        return [
            Score("", "d", f"{n:04}", *_kind(n, fake[n]), str(group[n]), verdicts[n], score)
            for n, score in enumerate(expit(odds).tolist())
        ]

    common = noise()
    ours, theirs = model(case.candidate), model(case.production)
    if case.recall < 1:  # the hardest kind to catch, since nothing else differs
        fakes = ndtri(case.production) / 2**0.5
        ours = theirs[0], fakes - ndtri(case.recall * ndtr(fakes - theirs[1]))
    damaged = table(ours[0] + 0.4 * random.normal(size=videos), ours[1])[: 2 * RECOMPRESSED]
    best = {"best_version": "v1", "best": table(*model(case.best))} if case.best else {}
    return Evidence(table(*ours), table(*theirs), damaged, "v2", seconds=[1.0], **best)


def _kind(number: int, fake: bool) -> tuple[str, str]:
    return ("fake", f"method {number // 2 % METHODS}") if fake else ("real", "")
