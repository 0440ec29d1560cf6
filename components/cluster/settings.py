"""Where the heavy work runs, and what it asks for."""

from pydantic import Field

from reelgate.components.common.strict import Strict


class SweepSettings(Strict):
    address: str | None = None  # of a Ray cluster, which then extracts, trains and scores
    cpus_per_trial: int = Field(1, ge=1)
    gpus_per_trial: float | None = Field(None, ge=0, le=1)  # by default one, where there are any
    gpus_per_scorer: float = Field(0, ge=0, le=1)  # on a cluster
    wait_minutes: float = Field(20, ge=0)  # for a node that fits, while an autoscaler brings one or after one is lost
    feature_cache_gb: float = Field(20, ge=0)
    stop_early: bool = True

    @property
    def feature_bytes(self) -> float:
        return self.feature_cache_gb * 2**30
