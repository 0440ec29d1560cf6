import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from reelgate.components.evaluation.proportions import difference, share, videos_to_rule_out


@given(st.integers(1, 60), st.integers(0, 60))
def test_independent_videos_get_wilsons_interval(hits, misses):
    found = share(np.arange(hits + misses) < hits, np.arange(hits + misses), 0.1)
    assert found.interval == pytest.approx(list(binomtest(hits, hits + misses).proportion_ci(0.9, "wilson")))


def test_copies_within_a_group_add_no_certainty():
    flags, groups = np.arange(20) < 3, np.arange(20)
    assert share(flags.repeat(5), groups.repeat(5), 0.1).interval == pytest.approx(share(flags, groups, 0.1).interval)


def test_perfect_results_in_few_groups_count_for_less():
    """Two groups of eleven are worth 22 / (1 + 0.1 × 10) videos."""
    assert share(np.zeros(22), np.arange(22) % 2, 0.1).interval == share(np.zeros(11), np.arange(11), 0.1).interval


def test_a_difference_by_hand():
    """Of 18 videos, 3 are ours alone and 1 is theirs. With one more for each, that is 0.2 and 0.1 of 20."""
    ours, theirs = np.arange(18) < 3, np.arange(18) == 17
    reach = 1.96 * ((0.3 - 0.1**2) / 20) ** 0.5
    found = difference(ours, theirs, np.arange(18), 0.05)
    assert [found.value, *found.interval] == pytest.approx([2 / 18, 0.1 - reach, 0.1 + reach], abs=1e-4)


@pytest.mark.parametrize("limit", [0.02, 0.1, 0.3])
def test_the_fewest_videos_that_rule_out_a_share(limit):
    fewest = videos_to_rule_out(limit, 0.1)
    highs = [share(np.zeros(size), np.arange(size), 0.1).interval[1] for size in (fewest, fewest - 1)]
    assert highs[0] <= limit < highs[1]
