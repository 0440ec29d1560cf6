"""The adapter for Ray Tune. Import it inside `ray_cluster.connected`."""

import tempfile
from collections.abc import Callable, Mapping
from typing import Any

import ray
import torch
from ray import tune

from reelgate.components.common.errors import ReelgateError
from reelgate.components.training.jobs import Epoch, Job
from reelgate.components.training.loop import train
from reelgate.components.training.settings import SweepSettings


def run_trials(
    jobs: Mapping[str, tuple[Job, int]], settings: SweepSettings, on_epoch: Callable[[str, Epoch], None]
) -> dict[str, str]:
    """Train each job up to its epoch. Returns the error of each one that failed."""

    # The store holds each job once, and a trial fetches only its own.
    stored = {key: (ray.put(job), until) for key, (job, until) in jobs.items()}
    trainable = tune.with_parameters(_trial, jobs=stored, threads=settings.cpus_per_trial)
    shared = next(iter(jobs.values()))[0].folder.parent
    shared.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=shared, prefix=".tune") as storage:
        results: Any = tune.Tuner(
            tune.with_resources(trainable, resources(settings)),
            param_space={"key": tune.grid_search(list(jobs))},
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(
                storage_path=storage,
                verbose=0,
                callbacks=[_Listener(on_epoch)],
                failure_config=tune.FailureConfig(max_failures=1),  # it goes on from its checkpoint
            ),
        ).fit()
        # Tune does not raise when trials fail.
        errors = {result.config["key"]: _cause(result.error) for result in results if result.error and result.config}
    unfinished = [key for key, (job, until) in jobs.items() if len(job.curve) < until]
    return {key: errors.get(key, "its worker ended before it did") for key in unfinished}


class _Listener(tune.Callback):
    def __init__(self, on_epoch: Callable[[str, Epoch], None]) -> None:
        self.on_epoch = on_epoch

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict, **_: Any) -> None:
        self.on_epoch(trial.config["key"], result["point"])

    def __getstate__(self) -> dict:
        return {}  # Tune pickles its callbacks for a restore, and we resume from our own checkpoints


def _trial(config: dict[str, str], jobs: Mapping[str, tuple[Any, int]], threads: int) -> None:
    torch.set_num_threads(threads)
    job, until = jobs[config["key"]]
    train(ray.get(job), until, lambda point: tune.report({"point": point}))


def resources(settings: SweepSettings) -> dict[str, float]:
    offered = ray.cluster_resources()
    gpus = float("GPU" in offered) if settings.gpus_per_trial is None else settings.gpus_per_trial
    needed = {"CPU": settings.cpus_per_trial, "GPU": gpus}
    # A cluster may grow; this machine will not, and Ray would wait for ever.
    for name, amount in needed.items() if not settings.address else ():
        if amount > offered.get(name, 0):
            raise ReelgateError(
                f"sweep.{name.lower()}s_per_trial is {amount:g}, but there are {offered.get(name, 0):g}. Lower it."
            )
    return needed


def _cause(error: Exception) -> str:
    cause = getattr(error, "cause", error)
    return f"{type(cause).__name__}: {str(cause).strip().splitlines()[-1]}"
