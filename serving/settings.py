"""What the service is told: the section `serving` of params.yaml, and where it runs."""

import os
from pathlib import Path
from typing import Self

from pydantic import Field

from reelgate.components.common.parallel import MOST_WORKERS, cores
from reelgate.components.common.strict import Names, Share, Strict

SETUP, TOKEN, HOME = "REELGATE_SERVICE", "REELGATE_API_TOKEN", "REELGATE_HOME"
BENTO_SETUP, BENTO_REGISTRY = "service.json", "published"  # beside the package, in a Bento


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


class Setup(Strict):
    home: Path  # the workspace, or a replica's own folder
    follow: str | None = None  # a published registry, for a replica
    name: str = ""
    max_upload_mb: int = 5120
    serving: ServingSettings = ServingSettings()

    @classmethod
    def find(cls) -> Self:
        """From `process.serving`, or else from the Bento that this code lies in."""
        if SETUP in os.environ:
            return cls.model_validate_json(os.environ[SETUP])
        bento = Path(__file__).parents[2]
        serving = ServingSettings.model_validate_json((bento / BENTO_SETUP).read_bytes())
        return cls(home=replica_home(), follow=str(bento / BENTO_REGISTRY), serving=serving)


def replica_home() -> Path:
    return Path(os.environ.get(HOME) or Path.home() / ".local/state/reelgate").resolve()
