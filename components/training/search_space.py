"""A detector's settings as a space to search: lists to choose from, and ranges to draw from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest
from reelgate.components.common.strict import dotted, merged, nested
from reelgate.components.detectors.base import Preset
from reelgate.components.detectors.catalogue import find_detector
from reelgate.components.training.grid import Point, Training, expand
from reelgate.components.training.ranges import Range, ranges_in

Values = dict[str, Any]  # by the setting's dotted name
Axis = Range | list[Any]
STEPS = 11  # in a range that no training depends on, such as that of fusion_weight


class SearchSpace:
    def __init__(self, detector: str, preset: Preset, changes: Mapping[str, Any]) -> None:
        self.detector, self.preset, where = find_detector(detector), preset, f"settings.{detector}"
        settings = merged(self.detector.presets[preset], changes)
        self.record = {"detector": detector, "preset": preset, "changes": settings}  # enough to make it again
        ranges = ranges_in(settings, where)
        self.settings = merged(settings, nested({name: [one.min, one.max] for name, one in ranges.items()}))
        # The corners are the grid of the lists' values and the ranges' ends.
        self.corners, self.corner_trainings = expand(self.detector, preset, self.settings)
        lists = {name: values for name, values in dotted(self.settings) if isinstance(values, list)}
        self.first = {name: values[0] for name, values in lists.items()}
        self.axes: dict[str, Axis] = {name: values for name, values in lists.items() if len(values) > 1}
        self.axes |= {name: replace(one, whole=self._takes_whole_numbers(name, one)) for name, one in ranges.items()}
        self.streams = list(self.corners[0].trainings)

        if any(list(point.trainings) != self.streams for point in self.corners):
            raise ReelgateError(f"{where}: these values give different streams. Fix them, or set sweep.search to grid.")
        inputs = {training.key: training.record["input"] for training in self.corner_trainings}
        for name in ranges:
            if self._changes(name, lambda point: [inputs[key] for key in point.trainings.values()]):
                raise ReelgateError(
                    f"{where}: {name} cannot be a range, since each value needs crops of its own. Give a list."
                )

    def axes_of(self, stream: str) -> dict[str, Axis]:
        """Those that its training depends on."""
        return {name: axis for name, axis in self.axes.items() if self._changes(name, lambda p: p.trainings[stream])}

    def at(self, values: Values) -> tuple[Point, dict[str, Training]]:
        """A point and the training of each of its streams. Settings that are left out have their first value."""
        (point,), trainings = expand(self.detector, self.preset, merged(self.settings, nested(self.first | values)))
        by_key = {training.key: training for training in trainings}
        return replace(point, values=values), {stream: by_key[key] for stream, key in point.trainings.items()}

    def _changes(self, name: str, result: Callable[[Point], Any]) -> bool:
        """Whether two corners that differ in this setting alone have different results."""
        seen: dict[str, Any] = {}
        return any(
            seen.setdefault(digest(point.values | {name: None}), result(point)) != result(point)
            for point in self.corners
        )

    def _takes_whole_numbers(self, name: str, ends: Range) -> bool:
        try:
            self.at({name: min(ends.min + 0.5, ends.max)})
        except ReelgateError:
            return True
        return False


def spread(axis: Axis) -> Iterator[Any]:
    """A list's values, or evenly spaced ones from a range."""
    if not isinstance(axis, Range):
        return iter(axis)
    return iter(dict.fromkeys(map(axis.tidy, (np.geomspace if axis.log else np.linspace)(axis.min, axis.max, STEPS))))
