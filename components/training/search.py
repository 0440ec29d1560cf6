"""Random or Optuna search of a detector's settings, one stream after another.

A trial trains one stream, as in the grid. The settings that a stream's best trial had are fixed for the later ones.
"""

import itertools
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest
from reelgate.components.training.draws import Draws
from reelgate.components.training.grid import Point, Training
from reelgate.components.training.job_maker import JobMaker
from reelgate.components.training.jobs import Job
from reelgate.components.training.ranges import Range
from reelgate.components.training.runner import Runner
from reelgate.components.training.search_space import Axis, SearchSpace, Values, spread


class Search:
    """It collects the trainings that were tried, the epoch at which each ended, and the points to choose from."""

    def __init__(self, runner: Runner, make: JobMaker) -> None:
        self.runner, self.make = runner, make
        self.trainings: dict[str, Training] = {}
        self.epochs: dict[str, int] = {}
        self.points: list[Point] = []

    def run(self, space: SearchSpace) -> None:
        best: Values = {}
        others: list[Values] = []
        for stream in space.streams:
            axes = {name: axis for name, axis in space.axes_of(stream).items() if name not in best}
            own, *rest = self._stream(space, stream, best, axes)
            best, others = best | own, others + rest
        tried = {training.key for training in self.tried()}
        free = {name: spread(axis) for name, axis in space.axes.items() if name not in best}
        for other, combination in itertools.product([{}, *others], itertools.product(*free.values())):
            point = space.at(best | other | dict(zip(free, combination, strict=True)))[0]
            if tried.issuperset(point.trainings.values()):
                self.points.append(point)

    def tried(self) -> list[Training]:
        """Without those that were drawn and never run."""
        return [one for key, one in self.trainings.items() if key in self.epochs or key not in self.runner.jobs]

    def _stream(self, space: SearchSpace, stream: str, fixed: Values, axes: Mapping[str, Axis]) -> list[Values]:
        """The values of the trials that ran to their end, best first."""

        def training_at(values: Values) -> Training:
            training = space.at(fixed | values)[1][stream]
            return replace(training, name=" ".join([training.name, *(f"{k}={v}" for k, v in values.items())]))

        def add(values: Values) -> tuple[str, Job | None]:
            try:
                training = training_at(values)
            except ReelgateError:  # a value inside a range that the setting does not take, like folds: 1
                return "", None
            job = self.make([training]).get(training.key)
            if self.trainings.setdefault(training.key, training) is training and job:
                self.runner.add(training.key, job, training.name)
            return training.key, job

        # Their copies and features are made before the first trial starts, and serve all that lie between them.
        ends = ([axis.min, axis.max] if isinstance(axis, Range) else axis for axis in axes.values())
        corners = self.make([training_at(dict(zip(axes, one, strict=True))) for one in itertools.product(*ends)])
        if not axes or not corners:
            key, job = add(first := {name: space.first[name] for name in axes})
            self._reach({key: job.epochs} if job else {})
            return [first]

        settings = self.runner.settings
        described = {name: asdict(axis) if isinstance(axis, Range) else axis for name, axis in axes.items()}
        name = digest(sorted(job.folder.name for job in corners.values()), described, settings.search, settings.asha)
        draws = Draws(self.make.trials / f"{name}.json", axes, settings.trials)
        if not draws.complete:
            self.runner.search(draws, add, corners, self.make.seed)
            self.runner.raise_errors()
        tried = {add(values)[0]: (values, epochs) for values, epochs in draws.ended()}
        self._reach({key: epochs for key, (_, epochs) in tried.items()})
        if not (finished := [key for key in tried if tried[key][1] == self.runner.jobs[key].epochs]):
            raise ReelgateError(f"No trial of {space.detector.name} ran to its end. Raise sweep.trials.")
        return [tried[key][0] for key in sorted(finished, key=self._merit, reverse=True)]

    def _reach(self, epochs: Mapping[str, int]) -> None:
        self.runner.run(epochs)
        self.runner.raise_errors()
        self.epochs |= {key: max(epoch, self.epochs.get(key, 0)) for key, epoch in epochs.items()}

    def _merit(self, key: str) -> tuple[Any, ...]:
        kept = (job := self.runner.jobs[key]).kept(job.curve)
        return kept["val_auc"], -kept["val_loss"]
