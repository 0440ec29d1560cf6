"""How often the gate's default policy promotes a worse model, and a better one, by simulation."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, ndtri

from benchmarks.common import Figures, Setting, workers
from reelgate.components.evaluation.operating import OperatingPoint
from reelgate.components.evaluation.scores import Score
from reelgate.components.release.evidence import Evidence
from reelgate.components.release.judging import RECOMPRESSED
from reelgate.components.release.policy import GateSettings
from reelgate.components.release.rules import apply_rules
from reelgate.components.training.calibration import best_threshold

TRIALS = 200
SIZES = (50, 200, 1000)
PAIRS = {"worse": (0.85, 0.90), "better": (0.90, 0.85), "worse_near_the_top": (0.94, 0.99)}
GROUP, METHODS = 4, 2  # two real videos and two fakes of one scene
# Of a score's variance: the scene's share, and how much of all of it two models have in common.
SCENE, SHARED = 0.3, 0.5


def gate(_: Setting) -> Figures:
    figures = {}
    with workers() as pool:
        for name, (candidate, production) in PAIRS.items():
            for size in SIZES:
                runs = pool.map(
                    passes, *zip(*((candidate, production, size, seed) for seed in range(TRIALS)), strict=True)
                )
                figures[f"{name}_{size}"] = sum(runs) / TRIALS
    return figures


def passes(candidate: float, production: float, videos: int, seed: int) -> bool:
    evidence = simulate(candidate, production, videos, seed)
    return all(
        rule.outcome in ("pass", "skipped") for rule in apply_rules(evidence, GateSettings().at(OperatingPoint()))
    )


def simulate(candidate: float, production: float, videos: int, seed: int) -> Evidence:
    """Normal scores with these true AUCs. Each threshold comes from a validation set of the same size."""
    random = np.random.default_rng([seed, videos])
    fake, group = np.arange(videos) % 2 == 1, np.arange(videos) // GROUP

    def noise() -> np.ndarray:
        return SCENE**0.5 * random.normal(size=videos)[group] + (1 - SCENE) ** 0.5 * random.normal(size=videos)

    def table(auc: float, common: np.ndarray) -> list[Score]:
        gap = 2**0.5 * ndtri(auc) * (fake - 0.5)
        threshold = best_threshold(fake, expit(gap + noise()))
        scores = expit(gap + SHARED**0.5 * common + (1 - SHARED) ** 0.5 * noise())
        return [
            Score(
                "", "d", f"{n:04}", *_kind(n, fake[n]), str(group[n]), "fake" if score >= threshold else "real", score
            )
            for n, score in enumerate(scores)
        ]

    common = noise()
    ours = table(candidate, common)
    damaged = [replace(row, score=expit(np.log(row.score / (1 - row.score)) + 0.4 * random.normal())) for row in ours]
    return Evidence(ours, table(production, common), damaged[: 2 * RECOMPRESSED], "v1", seconds=[1.0])


def _kind(number: int, fake: bool) -> tuple[str, str]:
    return ("fake", f"method {number // 2 % METHODS}") if fake else ("real", "")
