"""From settings with lists in them to the points of a sweep, and the few trainings that those share."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest
from reelgate.components.common.strict import dotted, merged, nested
from reelgate.components.detectors.base import Detector, Preset, Stream
from reelgate.components.detectors.versions import detector_versions
from reelgate.components.layers.trunks import Trunk
from reelgate.components.training.ranges import ranges_in
from reelgate.components.video.autoencoder import autoencoder
from reelgate.components.video.inputs import Input

MAX_POINTS = 20_000


@dataclass(frozen=True)
class Training:
    key: str  # the same wherever two detectors have the same stream
    detector: str
    stream_name: str
    name: str  # for people: the stream, and the swept values that matter to it
    record: dict[str, Any]
    versions: dict[str, str]  # of the detectors that it comes from

    def stream(self) -> Stream:
        return Stream.read(self.record)


@dataclass(frozen=True)
class Point:
    detector: str
    values: dict[str, Any]  # the swept settings
    settings: dict[str, Any]  # all of them
    trainings: dict[str, str]  # a key for each stream
    weights: dict[str, float | None]


def expand(detector: Detector, preset: Preset, changes: Mapping[str, Any]) -> tuple[list[Point], list[Training]]:
    where = f"settings.{detector.name}"
    chosen = merged(detector.presets[preset], changes)
    for name in ranges_in(chosen, where):
        raise ReelgateError(
            f"{where}: {name} is a range, and a grid or a study needs a list of values. "
            "Give a list, or for a retrain set sweep.search to random or optuna."
        )
    axes = {name: values for name, values in dotted(chosen) if isinstance(values, list)}
    if empty := next((name for name, values in axes.items() if not values), None):
        raise ReelgateError(f"{where}: {empty} is an empty list. Give it at least one value.")
    if (size := math.prod(map(len, axes.values()))) > MAX_POINTS:
        raise ReelgateError(f"{where}: {size:,} combinations are over the limit of {MAX_POINTS:,}. Sweep fewer.")
    points: dict[str, Point] = {}
    records: dict[str, tuple[str, dict[str, Any], dict[str, str]]] = {}
    for combination in itertools.product(*axes.values()):
        values = dict(zip(axes, combination, strict=True))
        settings = detector.settings.parse(merged(chosen, nested(values)), where)
        streams = detector.streams(settings)
        typed = settings.model_dump(mode="json")
        versions = detector_versions(detector, typed)
        keys = {name: digest(stream.record(), versions) for name, stream in streams.items()}
        records |= {keys[name]: (name, stream.record(), versions) for name, stream in streams.items()}
        flat = dict(dotted(typed))
        swept = {name: flat.get(name, values[name]) for name in axes if len(axes[name]) > 1}
        weights = {name: stream.weight for name, stream in streams.items()}
        points[digest(typed)] = Point(detector.name, swept, typed, keys, weights)
    grid = list(points.values())
    return grid, [
        Training(key, detector.name, name, _name(detector.name, name, key, grid), record, versions)
        for key, (name, record, versions) in records.items()
    ]


def inputs_of(trainings: Sequence[Training]) -> list[Input]:
    return list(dict.fromkeys(Input(**training.record["input"]) for training in trainings))


def check_downloads(trainings: Sequence[Training]) -> None:
    """Fail on a pretrained network that cannot be loaded, before any time is spent."""
    for spec in {training.stream().blueprint.trunk for training in trainings}:
        if spec:
            Trunk(spec, pretrained=True)
    if any(training.stream().recipe.reconstructions for training in trainings):
        autoencoder.__wrapped__()  # not kept in this process


def labels_needed(trainings: Sequence[Training]) -> list[str]:
    """A training on twins can make its own fakes."""
    return ["real"] if any(training.stream().recipe.twins for training in trainings) else ["real", "fake"]


def _name(detector: str, stream: str, key: str, points: Sequence[Point]) -> str:
    users = [point.values for point in points if point.trainings.get(stream) == key]
    shared = [f"{name}={value}" for name, value in users[0].items() if all(v[name] == value for v in users)]
    return " ".join([detector, *([stream] if len(points[0].trainings) > 1 else []), *shared])
