"""An arm's figures over all its rounds, and what they say of a claim."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reelgate.components.data.mix import contested
from reelgate.components.evaluation.comparison import auc_gain
from reelgate.components.evaluation.metrics import Columns, auc, summarise
from reelgate.components.evaluation.scores import Score
from reelgate.components.studies.design import Claim, Study
from reelgate.components.studies.results import Outcome

ERROR = 0.05


@dataclass(frozen=True)
class Pooled:
    """Each row has the number of the round whose model scored it."""

    table: list[Score]
    rounds: list[int]

    @property
    def columns(self) -> Columns:
        return Columns.of(self.table, self.rounds)


def pool(outcomes: Sequence[Outcome], dataset: str = "") -> Pooled:
    """One dataset's rows, or else those of all the training data that is not twinned."""
    rows = []
    for number, outcome in enumerate(outcomes):
        wanted = {dataset} if dataset else {video.dataset for video in contested(outcome.round.fold.videos)}
        rows += [(row, number) for row in outcome.table if row.dataset in wanted]
    return Pooled([row for row, _ in rows], [number for _, number in rows])


def describe(outcomes: Sequence[Outcome], study: Study) -> dict[str, Any]:
    arm, pooled = outcomes[0].round.arm, pool(outcomes)
    columns, streams = pooled.columns, [job.stream for job in outcomes[0].jobs.values()]
    each = (columns[columns.fold == number] for number in range(len(outcomes)))
    found = {
        "arm": arm.label,
        "detector": arm.detector,
        "published": arm.published,
        "trunks": sorted({stream.blueprint.trunk.source for stream in streams if stream.blueprint.trunk}),
        "settings": outcomes[0].point.settings,
        "chosen": [outcome.point.values for outcome in outcomes],
        **summarise(pooled.table, pooled.rounds),
        "round_aucs": [auc(part.fake, part.score) for part in each],
    }
    if study.votes:
        pairs = (pair for outcome in outcomes for pair in zip(outcome.table, outcome.votes, strict=True))
        found["vote_accuracy"] = float(np.mean([v == (row.label == "fake") for row, v in pairs if not row.abstained]))
    if study.holdouts:
        names = sorted({row.dataset for outcome in outcomes for row in outcome.table})
        found["datasets"] = {name: summarise((part := pool(outcomes, name)).table, part.rounds) for name in names}
    return found


def weigh_claim(claim: Claim, arms: Mapping[str, Columns]) -> dict[str, Any] | None:
    """Supported if the winner is clearly ahead of every rival, and contradicted if it is clearly behind any.

    Many rivals are many chances to be behind by luck, so for that the interval is widened (Bonferroni).
    """
    if not arms.keys() >= {claim.winner, *claim.rivals}:
        return None
    gains = {rival: gain for rival in claim.rivals if (gain := auc_gain(arms[claim.winner], arms[rival]))}
    verdict = "cannot tell"
    if len(gains) == len(claim.rivals) and all(gain.interval(ERROR)[0] > 0 for gain in gains.values()):
        verdict = "supports"
    elif any(gain.interval(ERROR / len(gains))[1] < 0 for gain in gains.values()):
        verdict = "contradicts"
    return {
        "claim": claim.text,
        "verdict": verdict,
        "winner": claim.winner,
        "gains": [
            {"over": rival, "gain": gain.value, "interval": gain.interval(ERROR)} for rival, gain in gains.items()
        ],
    }
