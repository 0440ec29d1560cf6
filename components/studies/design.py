"""What a study is: arms that are trained and tested on the same folds, and claims about them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from reelgate.components.common.strict import merged
from reelgate.components.detectors.base import Preset
from reelgate.components.detectors.catalogue import find_detector

Unit = Literal["group", "video", "frame"]


@dataclass(frozen=True)
class Arm:
    label: str
    detector: str
    changes: Mapping[str, Any] = field(default_factory=dict)  # a list is swept on each fold's validation videos
    published: str = ""
    split: Unit = "group"  # what stays within one split
    dataset: str = ""  # train on this one alone
    place: tuple[str, float] | None = None  # in the plot: the line that it is on, and where


@dataclass(frozen=True)
class Claim:
    """That one arm has a higher AUC than each of some others."""

    text: str
    winner: str
    rivals: Sequence[str]


@dataclass(frozen=True)
class Options:
    """What the user asked of a study."""

    detectors: Sequence[str] = ()
    folds: int = 3
    seeds: int = 1
    sweep: bool = False  # keep the presets' lists, instead of their first values
    unseen: bool = False  # each fold keeps some forgery methods out of training
    with_test: bool = False  # use the gate's test split too


@dataclass(frozen=True)
class Choices:
    """The options, and what the workspace adds to them."""

    asked: Options = field(default_factory=Options)
    preset: Preset = "quick"
    datasets: Sequence[str] = ()  # those that are trained on
    changes: Callable[[str], Mapping[str, Any]] = lambda _: {}  # to a detector's preset
    seed: int = 0
    weights: Mapping[str, float] = field(default_factory=dict)  # of datasets

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.asked.seeds)

    def settings(self, detector: str) -> dict[str, Any]:
        found = find_detector(detector)
        return merged(
            found.presets[self.preset] if self.asked.sweep else found.usual(self.preset), self.changes(detector)
        )


@dataclass(frozen=True)
class Study:
    question: str
    arms: Callable[[Choices], list[Arm]]
    claims: Sequence[Claim] = ()
    detectors: Sequence[str] = ()  # the default ones, in a study that lets the user choose
    axis: str = ""  # what an arm's place means
    remark: str = ""
    holdouts: bool = False  # also test on each dataset apart, the holdouts included
    per_frame: bool = False  # count frames, not videos
    costs: bool = False  # measure weights and time
    votes: bool = False  # also give the flagship paper's decision rule
