import numpy as np
import pytest

from reelgate.cli.insight import STUDIES as HELP
from reelgate.components.evaluation.metrics import Columns
from reelgate.components.evaluation.scores import Score
from reelgate.components.studies.catalogue import STUDIES
from reelgate.components.studies.design import Choices, Claim, Options
from reelgate.components.studies.findings import weigh_claim
from reelgate.components.studies.results import vote
from reelgate.components.studies.rounds import grid_of


def arm(gap, seed):
    scores = np.random.default_rng(seed).normal(np.arange(200) % 2 * gap)
    return Columns.of(
        [Score("", "d", str(n), ["real", "fake"][n % 2], "", str(n // 2), "", s) for n, s in enumerate(scores)]
    )


@pytest.mark.parametrize(
    ("rivals", "verdict"),
    [(["poor"], "supports"), (["poor", "alike"], "cannot tell"), (["poor", "alike", "good"], "contradicts")],
)
def test_a_claim_must_hold_against_every_rival(rivals, verdict):
    arms = {"ours": arm(1, 0), "alike": arm(1, 1), "poor": arm(0, 2), "good": arm(3, 3)}
    assert weigh_claim(Claim("It is best", "ours", rivals), arms)["verdict"] == verdict


def test_the_papers_vote_calls_a_tie_fake():
    real_ahead = np.array([[1, 1, 1, 0], [1, 1, 0, 0]])
    assert vote(np.stack([real_ahead, 1 - real_ahead], axis=1)).tolist() == [False, True]


@pytest.mark.parametrize("preset", ["quick", "paper"])
@pytest.mark.parametrize("name", STUDIES)
def test_every_arm_is_a_different_valid_model_and_every_claim_is_about_arms(name, preset):
    study = STUDIES[name]
    choices = Choices(Options(study.detectors), preset)
    arms = study.arms(choices)
    assert len({repr((arm.split, grid_of(arm, study, choices)[0][0].settings)) for arm in arms}) == len(arms)
    assert {label for claim in study.claims for label in (claim.winner, *claim.rivals)} <= {arm.label for arm in arms}
    assert name in HELP
