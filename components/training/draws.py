"""What a search has drawn and where each trial ended, on disk, so that a search that was stopped goes on from there."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from reelgate.components.common.files import read_cached, write_json
from reelgate.components.training.ranges import Range
from reelgate.components.training.search_space import Axis, Values

FORMAT = 1


class Draws:
    """A draw has a number from each range, and a place in each list."""

    def __init__(self, file: Path, axes: Mapping[str, Axis], budget: int) -> None:
        self.file, self.axes, self.budget = file, axes, budget
        known = read_cached(file) or {}
        self.trials: list[dict[str, Any]] = known["trials"] if known.get("format") == FORMAT else []
        self.exhausted: bool = known.get("exhausted", False)  # the space has no more than these

    @property
    def complete(self) -> bool:
        drawn = len(self.trials) >= self.budget or self.exhausted
        return drawn and all(trial["epochs"] for trial in self.trials[: self.budget])

    def values(self, draw: Mapping[str, Any]) -> Values:
        axes = self.axes.items()
        return {name: axis.tidy(draw[name]) if isinstance(axis, Range) else axis[draw[name]] for name, axis in axes}

    def ended(self) -> Iterator[tuple[Values, int]]:
        return ((self.values(trial["draw"]), trial["epochs"]) for trial in self.trials[: self.budget])

    def note(self, number: int, draw: Mapping[str, Any]) -> None:
        if number == len(self.trials):
            self.trials.append({"draw": draw, "epochs": None})
            self.save()

    def note_end(self, number: int, epochs: int) -> None:
        """The first decision stands, though trials may report in another order when the search goes on."""
        self.trials[number]["epochs"] = self.trials[number]["epochs"] or epochs
        self.save()

    def save(self) -> None:
        write_json(self.file, {"format": FORMAT, "trials": self.trials, "exhausted": self.exhausted})
