"""What a training reads: where each video's pictures are on disk, and which of them to learn from."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from reelgate.components.video.crop_file import Crops


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    fake: bool
    dataset: str
    group: str
    footage: str
    units: np.ndarray  # (units, steps): the rows of its file that the network takes at once
    faces: np.ndarray  # whose each unit is
    times: np.ndarray  # when each unit begins
    still: bool = False

    def only(self, chosen: np.ndarray) -> Self:
        return replace(self, units=self.units[chosen], faces=self.faces[chosen], times=self.times[chosen])


@dataclass(frozen=True)
class Examples:
    crops: Crops
    train: list[Example]
    val: list[Example]
    test: Sequence[Example] = ()  # only in a study. The loop does not read them
    copies: Mapping[str, Example] = field(default_factory=dict)  # stored twins of training videos, by their ids
    whole: Sequence[Example] = ()  # the training videos with all their faces, for scores out of fold
    twinned: Set[str] = frozenset()  # the datasets that only their own twins stand against
    twins: Mapping[str, float] = field(default_factory=dict)  # each kind's share of the fakes
    weights: Mapping[str, float] = field(default_factory=dict)  # of datasets

    @property
    def ids(self) -> list[str]:
        """Of every file that is read."""
        parts = self.train, self.val, self.test, self.copies.values(), self.whole
        return list(dict.fromkeys(example.id for part in parts for example in part))

    @property
    def usable(self) -> bool:
        """False for a flow input on stills, for example."""
        learned = {example.fake for example in self.train} | ({True} if self.twins else set())
        return len(learned) == len({example.fake for example in self.val}) == 2
