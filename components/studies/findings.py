"""An arm's figures over all its rounds, and what they say of a claim."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reelgate.components.data.mix import contested
from reelgate.components.evaluation.comparison import Gain, auc_gain
from reelgate.components.evaluation.metrics import Columns, auc, summarise
from reelgate.components.evaluation.scores import Score
from reelgate.components.studies.design import Claim, Study
from reelgate.components.studies.results import Outcome

ERROR = 0.05
NEGLIGIBLE = 0.02  # a gain in AUC that is too small to choose a design by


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


def paired_gain(ours: Columns, theirs: Columns) -> Gain | None:
    """The gain in AUC on the same videos, resampled by group, with the luck of training added to each resample.

    Rounds that test the same videos differ only by their seed, so their gains show that luck alone. With one seed, the
    spread between folds has to stand in for it, which counts the luck of the test videos a second time.
    """
    if not (gain := auc_gain(ours, theirs)):
        return None
    folds = defaultdict(list)
    for number in np.unique(ours.fold):
        first, second = ours[ours.fold == number], theirs[theirs.fold == number]
        if (a := auc(first.fake, first.score)) is not None and (b := auc(second.fake, second.score)) is not None:
            folds[frozenset(first.id)].append(a - b)
    if not (freedom := sum(len(gains) - 1 for gains in folds.values())):
        return gain
    variance = sum(np.var(gains) * len(gains) for gains in folds.values()) / freedom
    luck = np.random.default_rng(0).standard_t(freedom, len(gain.resamples))
    error = np.sqrt(variance / sum(map(len, folds.values())))
    return replace(gain, resamples=gain.resamples + error * luck, by_fold=np.zeros(0))


def weigh_claim(claim: Claim, arms: Mapping[str, Columns]) -> dict[str, Any] | None:
    """Supported if the winner is clearly ahead of every rival, and contradicted if it is clearly behind any.

    Many rivals are many chances to be behind by luck, so for that the interval is widened (Bonferroni). There is no
    gain if every interval rules out one that would matter.
    """
    if not arms.keys() >= {claim.winner, *claim.rivals}:
        return None
    gains = {rival: gain for rival in claim.rivals if (gain := paired_gain(arms[claim.winner], arms[rival]))}
    intervals = {rival: gain.interval(ERROR) for rival, gain in gains.items()}
    verdict, complete = "cannot tell", len(gains) == len(claim.rivals)
    if complete and all(low > 0 for low, _ in intervals.values()):
        verdict = "supports"
    elif any(gain.interval(ERROR / len(gains))[1] < 0 for gain in gains.values()):
        verdict = "contradicts"
    elif complete and all(high < NEGLIGIBLE for _, high in intervals.values()):
        verdict = "no gain"
    return {
        "claim": claim.text,
        "verdict": verdict,
        "winner": claim.winner,
        "gains": [{"over": rival, "gain": gain.value, "interval": intervals[rival]} for rival, gain in gains.items()],
    }
