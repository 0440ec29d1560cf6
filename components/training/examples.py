"""What a training reads: where each video's pictures are on disk, and which of them to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from reelgate.components.detectors.base import Stream


@dataclass(frozen=True)
class Example:
    id: str
    fake: bool
    dataset: str
    group: str
    footage: str
    units: np.ndarray  # (units, steps): the rows of its file that the network takes at once
    faces: np.ndarray  # whose each unit is
    times: np.ndarray  # when each unit begins

    def only(self, chosen: np.ndarray) -> Self:
        return replace(self, units=self.units[chosen], faces=self.faces[chosen], times=self.times[chosen])


@dataclass(frozen=True)
class Examples:
    pixels: Path  # a folder with a file for each video
    train: list[Example]
    val: list[Example]
    test: Sequence[Example] = ()  # only in a study. The loop does not read them

    def usable(self, stream: Stream) -> bool:
        """False for a flow input on stills, for example."""
        learned = {example.fake for example in self.train} | ({True} if stream.recipe.blend else set())
        return len(learned) == len({example.fake for example in self.val}) == 2
