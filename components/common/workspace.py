"""Where a workspace keeps what."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from reelgate.components.common.environment import prepare_process
from reelgate.components.common.errors import LostError, ReelgateError
from reelgate.components.common.files import read_json, read_versioned, write_json

FORMAT = 3  # of everything under data/ too. Earlier ones lack records/, and some columns of the manifest
CARD, WEIGHTS = "model.json", "weights.safetensors"  # in a model's folder
PROBE, PROBE_ANSWER = "probe.mp4", "probe.json"
RECORDS = ["records/registry.json", "records/data-versions.csv", "records/takedowns.json"]
COMMITTED = ["data", *RECORDS, ".dvc", ".dvcignore", ".gitignore", ".reelgate", "dvc.yaml", "dvc.lock"]
COMMITTED += ["params.yaml", "expectations.yaml", "plugins"]
OPEN = "REELGATE_OPEN_WORKSPACE"  # how plug-ins and ensembles find it, in child processes too
OWN_REPOSITORY = "reelgate.commit"  # a git setting that `init` switches on in a repository that it makes


class WorkspaceDir:
    def __init__(self, root: Path) -> None:
        self.root = root = root.resolve()
        self.params = root / "params.yaml"
        self.graph = root / "dvc.yaml"
        self.videos = root / "data" / "videos"
        self.manifest = root / "data" / "manifest.csv"
        self.versions = root / "data" / "versions"
        self.memory = self.versions / "memory.json"
        self.records = root / "records"  # small, and in git, so that they outlive everything that git ignores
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
        """Find it, and point the libraries into it."""
        (workspace := cls.find(start)).prepare_environment()
        return workspace

    @classmethod
    def find(cls, start: Path) -> Self:
        """The workspace at or above a folder."""
        for root in (start.resolve(), *start.resolve().parents) if start.is_dir() else ():
            if (workspace := cls(root)).marker.is_file():
                read_versioned(workspace.marker, FORMAT)
                return workspace
        raise ReelgateError(
            f"{start.absolute()} is not a workspace. Make one with 'reelgate init DIR', and name it with -C DIR."
        )

    def prepare_environment(self) -> None:
        """Call this before importing Prefect, DVC, Ray, BentoML or Great Expectations."""
        prepare_process()
        os.environ[OPEN] = str(self.root)
        os.environ["BENTOML_HOME"] = str(self.state / "bentoml")
        os.environ["DVC_SITE_CACHE_DIR"] = str(self.state / "dvc")
        os.environ["MPLCONFIGDIR"] = str(self.state / "matplotlib")

    def video(self, content_id: str) -> Path:
        return self.videos / content_id[:2] / content_id

    def model(self, version: str) -> Path:
        return self.registry / "models" / "detector" / version

    def stored_video(self, content_id: str) -> Path:
        if not (path := self.video(content_id)).is_file():
            raise LostError(f"{path} is missing")
        return path

    def facts(self) -> dict[str, Any]:
        return read_json(self.marker) if self.marker.exists() else {}

    def mark(self, **facts: str) -> None:
        """Add to the marker, and say that the workspace now has today's format."""
        if (after := self.facts() | {"format": FORMAT, **facts}) != self.facts():
            write_json(self.marker, after)

    def lock(self, name: str) -> FileLock:
        return FileLock(self.state / f"{name}.lock")

    def git(self, *arguments: str) -> bytes:
        return subprocess.run(["git", *arguments], cwd=self.root, capture_output=True).stdout

    def owns_repository(self) -> bool:
        return (self.root / ".git").exists() and self.git("config", "--bool", OWN_REPOSITORY).strip() == b"true"

    def commit(self, message: str, names: Sequence[str] = COMMITTED) -> None:
        """Commit the settings and DVC's pointers, so that a clone can pull. Never in a repository of the user's."""
        if self.owns_repository():
            paths = [name for name in names if (self.root / name).exists()]
            nobody = [] if self.git("config", "user.email") else ["-c", "user.name=reelgate", "-c", "user.email="]
            with self.lock("git"):
                self.git("add", "--", *paths)
                self.git(*nobody, "commit", "-m", message, "--", *paths)
