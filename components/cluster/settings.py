"""How a sweep searches, where the heavy work runs, and what it asks for."""

from typing import Literal, Self

from pydantic import Field, model_validator

from reelgate.components.common.strict import Strict

# A label selector for work that needs no GPU, so that its backlog never makes an autoscaler start a GPU node.
NOT_RESERVED = {"reelgate/reserved": "!gpu"}


class SweepSettings(Strict):
    """How trainings are chosen, and where they run."""

    search: Literal["grid", "random", "optuna"] = "grid"
    """`grid` tries every combination of the lists. `random` and `optuna` draw from lists and from ranges."""
    trials: int = Field(20, ge=1, le=1000)
    """The budget of a `random` or `optuna` search, in trainings for each stream of each detector."""
    stop_early: bool = True
    """Whether weak trials are stopped: halfway in a grid, and by ASHA in a search."""
    concurrent_trials: int | None = Field(None, ge=1)
    """The most trials that run at once. By default a grid runs as many as fit, and a search up to 4."""
    address: str | None = None
    """The address of a Ray cluster, which then extracts, trains and scores. Without it, Ray runs on this machine."""
    cpus_per_trial: int = Field(1, ge=1)
    """Threads for each worker of a trial. Unless it is set, a LoRA trial without a GPU takes up to 8."""
    gpus_per_trial: float | None = Field(None, ge=0, le=1)
    """Each worker's share of a GPU. By default it is 1 where Ray has any, and 0 trains on the CPU."""
    workers_per_trial: int = Field(1, ge=1, le=256)
    """The workers that share each batch of one training, with a GPU each, through Ray Train."""
    gpus_per_scorer: float = Field(0, ge=0, le=1)
    """The share of a GPU for each scoring task on a cluster."""
    wait_minutes: float = Field(20, ge=0)
    """How long to wait for a node that fits, while an autoscaler brings one or after one is lost."""
    feature_cache_gb: float = Field(20, ge=0)
    """Disk for frozen trunks' output. Inputs that do not fit run the trunk in each step."""

    @model_validator(mode="after")
    def _whole_gpus_for_several_workers(self) -> Self:
        if self.workers_per_trial > 1 and 0 < (self.gpus_per_trial or 0) < 1:
            raise ValueError("workers cannot share a GPU. With workers_per_trial, set gpus_per_trial to 1 or 0.")
        return self

    @property
    def asha(self) -> bool:
        """Tune cannot stop the workers of Ray Train."""
        return self.stop_early and self.search != "grid" and self.workers_per_trial == 1

    @property
    def feature_bytes(self) -> float:
        return self.feature_cache_gb * 2**30
