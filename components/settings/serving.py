"""The section `serving` of params.yaml."""

from pydantic import Field

from reelgate.components.common.parallel import MOST_WORKERS, cores
from reelgate.components.common.strict import Names, Share, Strict


class ServingSettings(Strict):
    workers: int | None = Field(None, ge=1)
    queue: int = Field(8, ge=0)  # uploads that may arrive or wait while every worker is busy
    jobs: int = Field(16, ge=0)  # that may be unfinished at once
    timeout_seconds: float = Field(300, gt=0)
    job_timeout_seconds: float = Field(3600, gt=0)
    file_memory_gb: float = Field(1, gt=0)  # that a worker may take for a file, beyond its model
    hosts: Names = ()  # that a proxy on this machine sends as Host, where there is no token
    keep_days: int = Field(90, ge=1)  # of the log, of jobs' results, and of footage that nobody has labelled
    keep_faces: bool = False  # the pictures in the results of jobs
    keep_footage: bool = False
    uncertain_within: Share = Field(0.1, ge=0, le=1)  # of the threshold
    random_share: Share = Field(0.02, ge=0, le=1)
    max_kept_gb: float = Field(10, ge=0)

    @property
    def worker_count(self) -> int:
        return self.workers or min(cores(), MOST_WORKERS)
