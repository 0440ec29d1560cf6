"""How a sweep is run."""

from pydantic import Field

from reelgate.components.common.strict import Strict


class SweepSettings(Strict):
    address: str | None = None  # of a Ray cluster whose nodes see the workspace at the same path
    cpus_per_trial: int = Field(1, ge=1)
    gpus_per_trial: float | None = Field(None, ge=0, le=1)  # by default one, where there are any
    feature_cache_gb: float = Field(20, ge=0)
    stop_early: bool = True

    @property
    def feature_bytes(self) -> float:
        return self.feature_cache_gb * 2**30
