import numpy as np
import pytest

from reelgate.cli.insight import STUDIES as HELP
from reelgate.components.evaluation.metrics import Columns
from reelgate.components.evaluation.scores import Score
from reelgate.components.studies.catalogue import STUDIES
from reelgate.components.studies.design import Choices, Claim, Options
from reelgate.components.studies.findings import paired_gain, weigh_claim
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


def rounds(random, seeds, luck, videos=600, gain=0.0):
    """Two arms in three folds. They share each video's difficulty, and each training is better or worse by `luck`."""
    fake, shared = np.arange(videos) % 2 == 1, random.normal(size=videos)
    rows = np.concatenate([part for part in np.split(np.arange(videos), 3) for _ in range(seeds)])
    numbers, empty = np.arange(len(rows)) // (videos // 3), np.full(len(rows), "")
    for lead in (gain, 0):
        gaps = 1 + lead + luck * random.normal(size=3 * seeds)
        scores = shared[rows] + 0.1 * random.normal(size=videos)[rows] + fake[rows] * gaps[numbers]
        yield Columns(rows, fake[rows], fake[rows], scores, rows // 2, empty, empty, numbers)


def test_the_interval_holds_the_luck_of_training():
    random = np.random.default_rng(0)
    gains = [paired_gain(*rounds(random, seeds=2, luck=0.3, videos=120)) for _ in range(40)]
    assert sum(low <= 0 <= high for low, high in (gain.interval() for gain in gains)) >= 36
    # A gap of 1 ± 0.3 is an AUC of 0.76 ± 0.066, and a gain is between two means of sixty of those.
    low, high = paired_gain(*rounds(random, seeds=20, luck=0.3)).interval()
    assert (high - low) / 2 == pytest.approx(1.96 * 0.066 * (2 / 60) ** 0.5, rel=0.25)


@pytest.mark.parametrize(
    ("gain", "luck", "verdict"), [(0, 0, "no gain"), (0, 0.5, "cannot tell"), (0.1, 0, "supports")]
)
def test_a_narrow_interval_around_zero_is_an_answer(gain, luck, verdict):
    arms = dict(zip("ab", rounds(np.random.default_rng(1), 2, luck, gain=gain), strict=True))
    assert weigh_claim(Claim("It helps", "a", ["b"]), arms)["verdict"] == verdict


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
