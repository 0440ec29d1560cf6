"""The adapter for DVC. It runs as a program, because its Python interface depends on the current folder."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from ruamel.yaml import YAML

from reelgate.components.common.errors import ReelgateError, first_line
from reelgate.components.common.files import atomic, file_hash, read_cached
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import track
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir


class Dvc:
    def __init__(self, workspace: WorkspaceDir) -> None:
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

    def link_into_cache(self, files: Iterable[Path]) -> None:
        """Make each file and its entry in the cache one file on disk. Call it only on files that were just verified.

        With reflink first in `cache.type`, `dvc add` takes a plain copy for a reflink and never tries a hard link.
        With hardlink first, it would also make every output of the pipeline read-only.
        """
        config, cache = self._config()["cache"], self.cache_folder()
        if "hardlink" not in config.get("type", ()) or config.get("dir"):  # the team has a cache policy of its own
            return
        with suppress(OSError):  # a file system without hard links, where DVC copies
            alone = [file for file in files if file.stat().st_nlink == 1 and not file.is_symlink()]
            hashes = track(in_threads(partial(file_hash, algorithm="md5"), alone), "Storing videos", len(alone))
            for file, md5 in zip(alone, hashes, strict=True):
                with atomic(cache / md5[:2] / md5[2:]) as link:
                    link.hardlink_to(file)
                    link.chmod(0o444)  # as DVC marks what it need not hash again

    def fetch(self) -> None:
        """Into the cache, as much as the remote has."""
        try:
            self.run("fetch")
        except ReelgateError:
            self.run("status", "--cloud", "--json")  # fails too if the remote is down, and not if it lacks files

    def cache_folder(self) -> Path:
        return Path(self._config()["cache"].get("dir") or self.workspace.root / ".dvc/cache") / "files/md5"

    def cached(self, tracked: Path) -> dict[Path, Path]:
        """Where the cache keeps each file that a pointer names, as far as that is known."""
        if not (pointer := tracked.with_name(f"{tracked.name}.dvc")).exists():
            return {}
        md5, cache = YAML(typ="safe").load(pointer)["outs"][0]["md5"], self.cache_folder()
        files = read_cached(cache / md5[:2] / md5[2:]) or [] if md5.endswith(".dir") else [{"relpath": "", "md5": md5}]
        return {tracked / file["relpath"]: cache / file["md5"][:2] / file["md5"][2:] for file in files}

    def remotes(self) -> list[str]:
        return list(self._config()["remote"])

    def default_remote(self) -> str | None:
        return self._config()["core"].get("remote")

    def has_remote(self) -> bool:
        return bool(self.default_remote())

    def require_remote(self) -> None:
        if not self.has_remote():
            raise ReelgateError(
                "There is no DVC remote. Add one with: dvc remote add --default shared s3://BUCKET/FOLDER"
            )

    def remote(self, name: str | None = None) -> Remote | None:
        """The named remote or the default one, if it is a bucket or a folder."""
        config = self._config()
        name = name or config["core"].get("remote")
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

    def erase(self, hashes: Collection[str], remote: str | None = None) -> int:
        """Delete files by MD5 from a remote, or else from the cache. Returns how many were there."""
        from dvc.repo import Repo

        # DVC makes the folder of a remote that is not mounted, and then finds nothing in it.
        if remote and (place := self.remote(remote)) and not place.is_s3 and not (place / "files").exists():
            raise ReelgateError(f"{place.url} holds no data. Is it mounted?")
        try:
            with Repo(str(self.workspace.root)) as repo:
                store = repo.cloud.get_remote_odb(remote) if remote else repo.cache.local
                present = [path for path in map(store.oid_to_path, hashes) if store.fs.exists(path)]
                for path in present:
                    store.fs.remove(path)
        except Exception as error:  # each kind of remote has its own
            raise ReelgateError(
                f"Cannot delete from {'it' if remote else 'the DVC cache'} ({first_line(error)})."
            ) from error
        return len(present)

    def _config(self) -> Any:
        from dvc.config import Config

        return Config(str(self.workspace.root / ".dvc"))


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
