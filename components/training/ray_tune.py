"""The adapter for Ray Tune. Import it inside `connection.connected`."""

import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray
import torch
from pyarrow.fs import FSSpecHandler, PyFileSystem
from ray import tune

from reelgate.components.cluster.capacity import Demand, Resources, cores_beside, trial_needs, wide_needs
from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.compute import CPU, required_gpu
from reelgate.components.data.transfer import OURS
from reelgate.components.training.jobs import Epoch, Job
from reelgate.components.training.loop import train
from reelgate.components.training.remote_job import RemoteJob

TRIES_HERE, TRIES_REMOTE = 2, 5  # a lost node costs a trial one of them
STORAGE_ATTEMPTS = 16  # of each of Tune's own requests, which is about two minutes


def run_trials(
    jobs: Mapping[str, tuple[Job, int]],
    settings: SweepSettings,
    on_epoch: Callable[[str, Epoch], None],
    remote: RemoteJob | None,
) -> dict[str, str]:
    """Train each job up to its epoch. Returns the error of each one that failed."""
    needs = trial_needs(settings)
    listener = _Listener(on_epoch, Demand("A trial", needs, settings))
    # The store holds each job once, and a trial fetches only its own.
    stored = {key: (ray.put(job), until) for key, (job, until) in jobs.items()}
    asked = {key: wide_needs(settings) if job.stream.blueprint.adapted else needs for key, (job, _) in jobs.items()}
    trainable = tune.with_parameters(_trial, jobs=stored, asked=asked, remote=remote)
    with _storage(next(iter(jobs.values()))[0].folder.parent, remote) as storage:
        try:
            results: Any = tune.Tuner(
                tune.with_resources(trainable, lambda config: tune.PlacementGroupFactory([asked[config["key"]]])),
                param_space={"key": tune.grid_search(list(jobs))},
                tune_config=tune.TuneConfig(reuse_actors=True),
                run_config=tune.RunConfig(
                    **storage,
                    verbose=0,
                    callbacks=[listener],
                    # A trial that is tried again goes on from its checkpoint.
                    failure_config=tune.FailureConfig(max_failures=(TRIES_REMOTE if remote else TRIES_HERE) - 1),
                ),
            ).fit()
        except tune.TuneError as error:
            raise listener.gave_up or error from None
        # Tune does not raise when trials fail.
        errors = {result.config["key"]: _cause(result.error) for result in results if result.error and result.config}
    for job, _ in jobs.values():
        if remote:
            remote.collect(job)
    unfinished = [key for key, (job, until) in jobs.items() if len(job.curve) < until]
    return {key: errors.get(key, "its worker ended before it did") for key in unfinished}


@contextmanager
def _storage(trials: Path, remote: RemoteJob | None) -> Iterator[dict[str, Any]]:
    """For Tune's own records, which every node must reach and no later run reads."""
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
        self.gave_up: Exception | None = None

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict, **_: Any) -> None:
        self.on_epoch(trial.config["key"], result["point"])

    def on_step_end(self, iteration: int, trials: Any, **_: Any) -> None:
        try:
            self.demand.check()
        except Exception as error:
            self.gave_up = error
            raise

    def __getstate__(self) -> dict:
        return {}  # Tune pickles its callbacks for a restore, and we resume from our own checkpoints


def _trial(
    config: dict[str, str],
    jobs: Mapping[str, tuple[Any, int]],
    asked: Mapping[str, Resources],
    remote: RemoteJob | None,
) -> None:
    (job, until), needs = jobs[config["key"]], asked[config["key"]]
    torch.set_num_threads(max(int(needs["CPU"]), cores_beside(needs["GPU"])))
    device = required_gpu() if needs["GPU"] else CPU
    (remote.train if remote else train)(ray.get(job), until, lambda point: tune.report({"point": point}), device)


def _cause(error: Exception) -> str:
    cause = getattr(error, "cause", None) or error
    return f"{type(cause).__name__}: {(str(cause).strip().splitlines() or [''])[-1]}"
