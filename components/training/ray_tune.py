"""The adapter for Ray Tune. Import it inside `connection.connected`."""

import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pyarrow.fs import FSSpecHandler, PyFileSystem
from ray import tune

from reelgate.components.cluster.capacity import Demand, places_for, trial_needs, wide_needs
from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.compute import CPU, required_gpu
from reelgate.components.common.errors import ReelgateError
from reelgate.components.data.transfer import OURS
from reelgate.components.training.assignments import Assigner, Assignment
from reelgate.components.training.jobs import Epoch, Job
from reelgate.components.training.remote_job import RemoteJob

METRIC, MODE = "val_auc", "max"
CURVE_FIELDS = ("epoch", "train_loss", "val_loss", "val_auc")
TRIES_HERE, TRIES_REMOTE = 2, 5  # a lost node costs a trial one of them
STORAGE_ATTEMPTS = 16  # of each of Tune's own requests, which is about two minutes
TOKEN_REQUEST = {"memory": 2.0**20}  # for a trial that only waits for Ray Train's workers. Tune refuses an empty one


class Trials:
    def __init__(
        self, settings: SweepSettings, folder: Path, on_epoch: Callable[[str, Epoch], None], remote: RemoteJob | None
    ) -> None:
        self.settings, self.folder, self.on_epoch, self.remote = settings, folder, on_epoch, remote
        self.needs, self.workers = trial_needs(settings), settings.workers_per_trial
        self.demand = Demand("A trial", self.needs, settings)
        if not settings.address and places_for(self.needs) < self.workers:
            raise ReelgateError(
                f"This machine has room for {places_for(self.needs)} workers. Lower sweep.workers_per_trial."
            )
        self._assigner, self._uncollected = Assigner(remote), dict[str, Job]()

    def assign(self, key: str, job: Job, until: int) -> Assignment:
        self._uncollected[key] = job
        wide = job.stream.blueprint.adapted and self.workers == 1
        return self._assigner(key, job, until, wide_needs(self.settings) if wide else self.needs)

    def run(self, assignments: Sequence[Assignment]) -> dict[str, str]:
        return self.fit({"assignment": tune.grid_search(list(assignments))})

    def fit(self, space: dict[str, Any], at_once: int | None = None, **options: Any) -> dict[str, str]:
        """Returns the error of each trial that failed, for which Tune itself does not raise."""
        listener, alone = _Listener(self.on_epoch, self.demand), self.workers == 1
        if not alone:  # or the trials would all start, and hold their memory while they wait for workers
            at_once = max(1, places_for(self.needs) // self.workers)
        with _storage(self.folder, self.remote) as storage:
            tuner = tune.Tuner(
                tune.with_resources(
                    _trial if alone else partial(_distributed_trial, workers=self.workers, storage=storage),
                    lambda config: tune.PlacementGroupFactory([config["assignment"].needs if alone else TOKEN_REQUEST]),
                ),
                param_space=space,
                tune_config=tune.TuneConfig(
                    metric=METRIC,
                    mode=MODE,
                    max_concurrent_trials=self.settings.concurrent_trials or at_once,
                    reuse_actors=alone,
                    trial_dirname_creator=lambda trial: trial.trial_id,
                    **options,
                ),
                run_config=tune.RunConfig(
                    **storage,
                    verbose=0,
                    callbacks=[listener],
                    # A trial that is tried again goes on from its checkpoint.
                    failure_config=tune.FailureConfig(max_failures=(TRIES_REMOTE if self.remote else TRIES_HERE) - 1),
                ),
            )
            try:
                results: Any = tuner.fit()
            except tune.TuneError as error:
                raise listener.gave_up or error from None
            errors = {listener.keys[Path(result.path).name]: _cause(result.error) for result in results if result.error}
        while self.remote and self._uncollected:
            self.remote.collect(self._uncollected.popitem()[1])
        return errors


@contextmanager
def _storage(trials: Path, remote: RemoteJob | None) -> Iterator[dict[str, Any]]:
    """For Ray's own records, which every node must reach and no later run reads."""
    if not remote:
        trials.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=trials, prefix=".partial-") as folder:
            yield {"storage_path": folder}
        return
    runs, name = remote.transfer.remote / OURS / "ray", uuid.uuid4().hex
    filesystem = PyFileSystem(FSSpecHandler(runs.filesystem(STORAGE_ATTEMPTS))) if runs.is_s3 else None
    yield {"storage_path": (runs / name).url.removeprefix("s3://"), "storage_filesystem": filesystem}
    runs.delete([name])


class _Listener(tune.Callback):
    def __init__(self, on_epoch: Callable[[str, Epoch], None], demand: Demand) -> None:
        self.on_epoch, self.demand = on_epoch, demand
        self.keys: dict[str, str] = {}  # by trial
        self.gave_up: Exception | None = None

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict, **_: Any) -> None:
        self.on_epoch(trial.config["assignment"].key, {name: result[name] for name in CURVE_FIELDS})

    def on_experiment_end(self, trials: Any, **_: Any) -> None:
        self.keys = {trial.trial_id: trial.config["assignment"].key for trial in trials}

    def on_step_end(self, iteration: int, trials: Any, **_: Any) -> None:
        try:
            self.demand.check()
        except Exception as error:
            self.gave_up = error
            raise

    def __getstate__(self) -> dict:
        return {}  # Tune pickles its callbacks for a restore, and we resume from our own checkpoints


def _trial(config: dict[str, Assignment]) -> None:
    assignment = config["assignment"]
    assignment.train(tune.report, required_gpu() if assignment.needs["GPU"] else CPU)


def _distributed_trial(config: dict[str, Assignment], workers: int, storage: dict[str, Any]) -> None:
    from reelgate.components.training.ray_train import train_distributed

    train_distributed(config["assignment"], workers, storage)


def _cause(error: Exception) -> str:
    cause = getattr(error, "cause", None) or error
    return f"{type(cause).__name__}: {(str(cause).strip().splitlines() or [''])[-1]}"
