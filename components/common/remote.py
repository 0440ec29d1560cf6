"""Files that several machines share: in an S3 bucket, or in a folder that all of them see."""

import errno
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import atomic

Result = TypeVar("Result")
PATIENCE = 180  # seconds that an outage may last


@dataclass(frozen=True)
class Remote:
    url: str  # s3://bucket/prefix, or an absolute path
    options: dict[str, Any] = field(default_factory=dict, repr=False)  # for s3fs; they may hold keys
    patience: float = PATIENCE

    def __truediv__(self, name: str) -> Self:
        return replace(self, url=f"{self.url.rstrip('/')}/{name}")

    @property
    def is_s3(self) -> bool:
        return self.url.startswith("s3://")

    def hasty(self) -> Self:
        """For a person who is waiting, or a loop that will come round again."""
        return replace(self, patience=0)

    def filesystem(self, attempts: int = 1) -> Any:
        import fsspec

        if not self.is_s3:
            return fsspec.filesystem("file", auto_mkdir=True)
        retries = {"total_max_attempts": attempts, "mode": "standard"}
        config = {"connect_timeout": 5, **self.options.get("config_kwargs", {}), "retries": retries}
        # DVC asks for a new client each time, which costs fifty times as much as a request.
        ours = {"config_kwargs": config, "use_listings_cache": False, "skip_instance_cache": False}
        try:
            return fsspec.filesystem("s3", **self.options | ours)
        except ImportError:
            raise ReelgateError(f"{self.url} needs the S3 libraries. Install reelgate with the extra [s3].") from None

    def names(self) -> set[str]:
        """Of what lies directly in this folder."""
        try:
            paths = self._patiently(lambda: self.filesystem().ls(self.url, detail=False))
        except FileNotFoundError:
            return set()
        return {name for path in paths if not (name := path.rstrip("/").rpartition("/")[2]).startswith(".")}

    def exists(self) -> bool:
        try:
            return bool(self._patiently(lambda: self.filesystem().info(self.url)))
        except FileNotFoundError:
            return False

    def read(self) -> bytes | None:
        try:
            return self._patiently(lambda: self.filesystem().cat_file(self.url))
        except FileNotFoundError:
            return None

    def fetch(self, target: Path) -> None:
        try:
            with atomic(target) as scratch:
                self._patiently(lambda: self.filesystem().get_file(self.url, str(scratch)))
        except FileNotFoundError:
            raise ReelgateError(f"{self.url} is missing. Run the command that made it again.") from None

    def store(self, source: Path) -> None:
        """Readers see the old file or the new one, and never a part."""
        if not self.is_s3:
            with atomic(Path(self.url)) as scratch:
                shutil.copyfile(source, scratch)
            return
        source.stat()  # so that, below, what is not found is the bucket
        try:
            self._patiently(lambda: self.filesystem().put_file(str(source), self.url))
        except FileNotFoundError:
            raise ReelgateError(f"Cannot write {self.url}: there is no such bucket. Create it.") from None

    def write(self, data: bytes) -> None:
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(data)
            self.store(Path(file.name))

    def delete(self, names: Iterable[str]) -> None:
        """Files or folders in this folder, if they are there."""
        for place in (self / name for name in names):
            if place.exists():
                self._patiently(lambda url=place.url: self.filesystem().rm(url, recursive=True))  # type: ignore[misc]

    def _patiently(self, request: Callable[[], Result]) -> Result:
        deadline, pause = time.monotonic() + self.patience, 0.5
        while True:
            try:
                return request()
            except (FileNotFoundError, ReelgateError):
                raise
            except Exception as error:  # botocore's, aiohttp's and the system's have no common base
                if getattr(error, "errno", None) == errno.ENOSPC:
                    raise
                refused = isinstance(error, PermissionError) or "Credentials" in type(error).__name__
                if refused or not self.is_s3 or time.monotonic() >= deadline:
                    advice = "Check the keys." if refused else "Check that it is up; 'reelgate doctor' tests it."
                    raise ReelgateError(f"Cannot reach {self.url}: {str(error).rstrip('.')}. {advice}") from None
            time.sleep(pause)
            pause = min(2 * pause, 5)
