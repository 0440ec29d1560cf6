"""The adapter for DVC. It runs as a program, because its Python interface depends on the current folder."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

import psutil

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import Workspace


class Dvc:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def run(self, *arguments: str, meanwhile: Callable[[], None] = lambda: None, **variables: str) -> str:
        """Run a DVC command with its output in the log, and return that output."""
        # Stages say "python", which has to be this one.
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
        with self.workspace.log.open("a+b") as log:
            start = log.tell()
            with subprocess.Popen(
                [sys.executable, "-m", "dvc", *arguments],
                cwd=self.workspace.root,
                env={**os.environ, "PATH": path, **variables},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            ) as process:
                _wait(process, meanwhile)
            log.seek(start)
            output = log.read().decode(errors="replace")
        if process.returncode:
            cause = next((line for line in reversed(output.splitlines()) if line.startswith("ERROR: ")), "")
            cause = cause.removeprefix("ERROR: ") or f"status {process.returncode}"
            raise ReelgateError(f"'dvc {' '.join(arguments)}' failed: {cause}\nSee {self.workspace.log}.")
        return output

    def track(self, *paths: Path) -> None:
        self.run("add", *(str(path.relative_to(self.workspace.root)) for path in paths))

    def has_remote(self) -> bool:
        from dvc.config import Config

        return bool(Config(str(self.workspace.root / ".dvc"))["core"].get("remote"))

    def require_remote(self) -> None:
        if not self.has_remote():
            raise ReelgateError(
                "There is no DVC remote. Add one with: dvc remote add --default shared s3://BUCKET/FOLDER"
            )

    def remote(self) -> Remote | None:
        """The default remote, if it is a bucket or a folder."""
        from dvc.config import Config

        config = Config(str(self.workspace.root / ".dvc"))
        name = config["core"].get("remote")
        url = config["remote"].get(name, {}).get("url", "")
        if not url.startswith("s3://"):
            return Remote(url) if Path(url).is_absolute() else None
        from dvc.fs import get_cloud_fs

        kind, settings, _ = get_cloud_fs(config, name=name)
        if kind.get_missing_deps():
            return Remote(url)  # which says what to install when it is used
        # It travels to the nodes with the options. One that lacked these variables would turn to Amazon.
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        return Remote(url, dict(kind(**settings | {"endpointurl": settings.get("endpointurl") or endpoint}).fs_args))

    def erase(self, hashes: Collection[str]) -> list[str]:
        """Delete files by MD5 from every remote, and then from the cache. Returns the remotes' names."""
        from dvc.repo import Repo

        with Repo(str(self.workspace.root)) as repo:
            remotes = list(repo.config["remote"])
            for name in [*remotes, None]:
                try:
                    store = repo.cloud.get_remote_odb(name) if name else repo.cache.local
                    for md5 in hashes:
                        if store.fs.exists(path := store.oid_to_path(md5)):
                            store.fs.remove(path)
                except Exception as error:  # each kind of remote has its own
                    raise ReelgateError(
                        f"Cannot delete from {f'the remote {name!r}' if name else 'the DVC cache'}: {error}\n"
                        "The purge is not complete. Make it reachable, and run the command again."
                    ) from error
        return remotes


def _wait(process: subprocess.Popen, meanwhile: Callable[[], None]) -> None:
    try:
        while process.poll() is None:
            time.sleep(0.05)
            meanwhile()
        meanwhile()
    except BaseException:
        # A signal to us alone would leave the stage and its Ray processes running.
        with suppress(psutil.Error):
            family = [own := psutil.Process(process.pid), *own.children(recursive=True)]
            for member in family:
                with suppress(psutil.Error):
                    member.terminate()
            for member in psutil.wait_procs(family, timeout=10)[1]:
                member.kill()
        raise
