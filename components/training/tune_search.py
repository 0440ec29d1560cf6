"""Ray Tune's Optuna searcher and its ASHA scheduler, set up for a search. Import it inside `connection.connected`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from reelgate.components.training.assignments import PROGRESS, Assignment
from reelgate.components.training.draws import Draws
from reelgate.components.training.ranges import Range
from reelgate.components.training.ray_tune import METRIC, MODE
from reelgate.components.training.search_space import Axis, Values

RANDOM_START = 5  # trials, before Optuna's model of the results steers
ATTEMPTS = 100  # at a draw that is new


def asha() -> ASHAScheduler:
    """At a quarter and at half of its epochs, a trial goes on only if it is in the better half of those so far."""
    return ASHAScheduler(PROGRESS, max_t=100, grace_period=25, reduction_factor=2, stop_last_trials=False)


class Searcher(OptunaSearch):
    """It draws no training twice, and repeats the draws of an earlier run before it makes new ones."""

    def __init__(self, draws: Draws, steered: bool, seed: int, assign: Callable[[Values], Assignment | None]) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        space = {name: _distribution(axis) for name, axis in draws.axes.items()}
        super().__init__(space, METRIC, MODE, points_to_evaluate=[trial["draw"] for trial in draws.trials])
        self.draws, self.steered, self.seed, self.assign = draws, steered, seed, assign
        self.numbers: dict[str, int] = {}
        self.keys: set[str] = set()

    def suggest(self, trial_id: str) -> Any:
        number = len(self.numbers)
        for attempt in range(ATTEMPTS):
            # A seed for each draw, so that a search that was stopped goes on as it would have.
            seed = int(np.random.SeedSequence([self.seed, number, attempt]).generate_state(1)[0])
            steered = self.steered and not attempt
            self._ot_study.sampler = (  # type: ignore[attr-defined]
                optuna.samplers.TPESampler(n_startup_trials=RANDOM_START, seed=seed)
                if steered
                else optuna.samplers.RandomSampler(seed)
            )
            draw = super().suggest(name := f"{trial_id}.{attempt}") or {}
            assignment = self.assign(self.draws.values(draw))
            if assignment and assignment.key not in self.keys:
                self._ot_trials[trial_id], self.numbers[trial_id] = self._ot_trials[name], number
                self.keys.add(assignment.key)
                self.draws.note(number, draw)
                return {"assignment": assignment}
            super().on_trial_complete(name, error=True)
        self.draws.exhausted = True
        self.draws.save()
        return self.FINISHED

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        super().on_trial_complete(trial_id, result, error)
        if result and not error:
            self.draws.note_end(self.numbers[trial_id], result["epoch"])

    def save(self, checkpoint_path: str) -> None:
        """Tune would pickle it for a restore. We resume from the draws."""

    def __getstate__(self) -> dict:
        return {}


def _distribution(axis: Axis) -> BaseDistribution:
    if not isinstance(axis, Range):
        return CategoricalDistribution(range(len(axis)))
    if axis.whole:
        return IntDistribution(int(axis.min), int(axis.max), axis.log)
    return FloatDistribution(axis.min, axis.max, axis.log)
