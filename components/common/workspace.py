"""Where a workspace keeps what."""

import os
import subprocess
from pathlib import Path
from typing import Any, Self

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import read_json, read_versioned, write_json

FORMAT = 2  # of everything under data/ too. The manifests of format 1 lack the column `extra`
CARD, WEIGHTS = "model.json", "weights.safetensors"  # in a model's folder
PROBE, PROBE_ANSWER = "probe.mp4", "probe.json"
COMMITTED = ["data", ".dvc", ".dvcignore", ".gitignore", ".reelgate", "dvc.yaml", "dvc.lock", "params.yaml"]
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
        self.traffic = root / "traffic"
        self.state = root / ".reelgate"
        self.marker = self.state / "workspace.json"
        self.holder = self.state / "holder.json"
        self.cache = self.state / "cache"
        self.unfit = self.reports / "unfit.json"  # for people. No decision reads it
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
            raise ReelgateError(f"{path} is missing. Run 'reelgate pull'.")
        return path

    def facts(self) -> dict[str, Any]:
        return read_json(self.marker) if self.marker.exists() else {}

    def mark(self, **facts: str) -> None:
        """Add to the marker, and say that the workspace now has today's format."""
        if (after := self.facts() | {"format": FORMAT, **facts}) != self.facts():
            write_json(self.marker, after)

    def git(self, *arguments: str) -> bytes:
        return subprocess.run(["git", *arguments], cwd=self.root, capture_output=True).stdout

    def owns_repository(self) -> bool:
        return (self.root / ".git").exists() and self.git("config", "--bool", OWN_REPOSITORY).strip() == b"true"

    def commit(self, message: str) -> None:
        """Commit the settings and DVC's pointers, so that a clone can pull. Never in a repository of the user's."""
        if self.owns_repository():
            paths = [name for name in COMMITTED if (self.root / name).exists()]
            nobody = [] if self.git("config", "user.email") else ["-c", "user.name=reelgate", "-c", "user.email="]
            self.git("add", "--", *paths)
            self.git(*nobody, "commit", "-m", message, "--", *paths)
