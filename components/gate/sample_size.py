"""Is a test set large enough for even a perfect model to pass the gate?"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from reelgate.components.common.errors import count
from reelgate.components.data.manifest import Video
from reelgate.components.data.mix import contested
from reelgate.components.evaluation.proportions import videos_to_rule_out, worth
from reelgate.components.evaluation.scores import Score, row_for, testable
from reelgate.components.gate.evidence import Evidence
from reelgate.components.gate.policy import GateSettings
from reelgate.components.gate.rule import ERROR


class Shortfall(NamedTuple):
    has: str
    needs: str
    groups: int  # that are missing
    videos: int


def shortfall(table: Sequence[Score], policy: GateSettings) -> Shortfall:
    rows = list({row.id: row for row in table}.values())
    fakes, reals = ([row.group for row in rows if row.fake == fake] for fake in (True, False))
    groups = len({*fakes, *reals})
    # No false positive and no abstention still leave rates that cannot be ruled out.
    least_reals = max(policy.min_videos, videos_to_rule_out(policy.ceiling, ERROR))
    least_videos = videos_to_rule_out(policy.max_abstentions, ERROR)

    def lacking(have: Sequence[str], least: int) -> float:
        """Videos of one group are worth less than independent ones."""
        return max(0, least * len(have) / worth(have) - len(have) if have else least)

    group_size = max(1, len(rows) / max(groups, 1))
    videos = max(
        max(0, policy.min_videos - len(fakes)) + max(policy.min_videos - len(reals), 0),
        lacking(reals, videos_to_rule_out(policy.ceiling, ERROR)) * (len(rows) / len(reals) if reals else 1),
        lacking(fakes + reals, least_videos),
        (policy.min_groups - groups) * group_size,
    )
    needs = f"{policy.min_videos} fake, {least_reals} real and {least_videos} in all, from {policy.min_groups} groups"
    has = f"{len(reals)} real and {len(fakes)} fake in {count(groups, 'group')}"
    return Shortfall(has, needs, math.ceil(videos / group_size), math.ceil(videos))


def warning(videos: Sequence[Video], policy: GateSettings, test_share: float) -> str | None:
    """For the moment when data is added, long before anything is trained."""
    if not (training := contested([video for video in videos if video.role == "train" and video.split])):
        return None
    holdouts = sorted({video.dataset for video in videos if video.role == "holdout"})
    tested = [row_for(video, "real", 0, None) for video in testable(videos)]
    if not (short := shortfall(Evidence(tested, holdouts=holdouts).main, policy)).videos:
        return None
    advice = f"Add about {count(math.ceil(short.groups / test_share), 'group')} of other footage"
    return (
        f"The test split is too small for the gate, which will answer 'insufficient'. It has {short.has}, and needs "
        f"about {count(short.groups, 'more group')}. {advice}{'' if any(v.fake for v in training) else ', with fakes'}."
    )
