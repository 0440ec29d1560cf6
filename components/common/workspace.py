"""Where a workspace keeps what."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import read_versioned

FORMAT = 1  # of everything under data/ too
CARD = "model.json"  # in a model's folder
OWN_REPOSITORY = "reelgate.commit"  # a git setting that `init` switches on in a repository that it makes

# These libraries report home unless told not to. What the user has set is left alone.
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "BENTOML_DO_NOT_TRACK": "true",
    "RAY_USAGE_STATS_ENABLED": "0",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root = root.resolve()
        self.params = root / "params.yaml"
        self.graph = root / "dvc.yaml"
        self.videos = root / "data" / "videos"
        self.manifest = root / "data" / "manifest.csv"
        self.versions = root / "data" / "versions"
        self.pipeline = root / "pipeline"
        self.reports = root / "reports"
        self.registry = root / "registry"
        self.state = root / ".reelgate"
        self.marker = self.state / "workspace.json"
        self.cache = self.state / "cache"
        self.unfit = self.cache / "unfit.json"
        self.log = self.state / "reelgate.log"

    @classmethod
    def open(cls, start: Path) -> Self:
        """The workspace at or above a folder, with the libraries pointed into it."""
        for root in (start.resolve(), *start.resolve().parents) if start.is_dir() else ():
            if (workspace := cls(root)).marker.is_file():
                read_versioned(workspace.marker, FORMAT)
                workspace.prepare_environment()
                return workspace
        raise ReelgateError(
            f"{start.absolute()} is not a workspace. Make one with 'reelgate init DIR', and name it with -C DIR."
        )

    def prepare_environment(self) -> None:
        """Call this before importing Prefect, DVC, Ray, BentoML or Great Expectations."""
        for name, value in NO_TELEMETRY.items():
            os.environ.setdefault(name, value)
        os.environ["BENTOML_HOME"] = str(self.state / "bentoml")
        os.environ["DVC_SITE_CACHE_DIR"] = str(self.state / "dvc")
        os.environ["MPLCONFIGDIR"] = str(self.state / "matplotlib")

    def video(self, content_id: str) -> Path:
        return self.videos / content_id[:2] / content_id

    def stored_video(self, content_id: str) -> Path:
        if not (path := self.video(content_id)).is_file():
            raise ReelgateError(f"{path} is missing. Run 'dvc pull --allow-missing' in the workspace.")
        return path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One change to the data or the pipeline at a time."""
        lock = FileLock(self.state / "workspace.lock")
        try:
            lock.acquire(timeout=1)
        except Timeout:
            raise ReelgateError(f"Another reelgate command is changing {self.root}. Let it finish.") from None
        try:
            yield
        finally:
            lock.release()
