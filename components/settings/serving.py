"""The section `serving` of params.yaml."""

from pydantic import Field

from reelgate.components.common.parallel import MOST_WORKERS, cores
from reelgate.components.common.strict import Names, Share, Strict


class ServingSettings(Strict):
    """The limits of the service, and what it keeps. They are read when the service starts."""

    workers: int | None = Field(None, ge=1)
    """How many files are scored at once, each in a process of its own. By default one for each core, up to 8."""
    queue: int = Field(8, ge=0)
    """How many requests may upload or wait while every worker is busy. Further ones get status 429."""
    jobs: int = Field(16, ge=0)
    """How many jobs may be unfinished at once. Further ones get status 429."""
    timeout_seconds: float = Field(300, gt=0)
    """The time limit for scoring one file in `/predict` and `/explain`."""
    job_timeout_seconds: float = Field(3600, gt=0)
    """The time limit for scoring one file in a job."""
    file_memory_gb: float = Field(1, gt=0)
    """The memory that a worker may use for one file, on top of its model. A file that needs more is refused."""
    hosts: Names = ()
    """The host names under which a proxy on this machine may reach a service that has no token."""
    keep_days: int = Field(90, ge=1)
    """How long the decision log, the results of jobs and unlabelled review footage are kept."""
    keep_faces: bool = False
    """Store the face crops, heat maps and frames in the results of jobs, instead of returning them only once."""
    keep_footage: bool = False
    """Keep some uploads for people to label in the console's review."""
    uncertain_within: Share = Field(0.1, ge=0, le=1)
    """With `keep_footage`, keep the uploads whose score is this close to the threshold."""
    random_share: Share = Field(0.02, ge=0, le=1)
    """With `keep_footage`, keep this share of all uploads as a random sample."""
    max_kept_gb: float = Field(10, ge=0)
    """No more uploads are kept once the review holds this much footage."""

    @property
    def worker_count(self) -> int:
        return self.workers or min(cores(), MOST_WORKERS)
