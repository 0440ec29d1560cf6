"""Files that several machines share: in an S3 bucket, or in a folder that all of them see."""

import errno
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import tenacity

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import atomic


@dataclass(frozen=True)
class Remote:
    url: str  # s3://bucket/prefix, or an absolute path
    options: dict[str, Any] = field(default_factory=dict, repr=False)  # for s3fs; they may hold keys
    retry_seconds: float = 180  # how long an outage of S3 may last

    def __truediv__(self, name: str) -> Self:
        return replace(self, url=f"{self.url.rstrip('/')}/{name}")

    @property
    def is_s3(self) -> bool:
        return self.url.startswith("s3://")

    def hasty(self) -> Self:
        """Without retries: for a person who is waiting, or a loop that will come round again."""
        return replace(self, retry_seconds=0)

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
            paths = self._request("ls", self.url, detail=False)
        except FileNotFoundError:
            return set()
        return {name for path in paths if not (name := path.rstrip("/").rpartition("/")[2]).startswith(".")}

    def exists(self) -> bool:
        try:
            return bool(self._request("info", self.url))
        except FileNotFoundError:
            return False

    def read(self) -> bytes | None:
        try:
            return self._request("cat_file", self.url)
        except FileNotFoundError:
            return None

    def fetch(self, target: Path) -> None:
        try:
            with atomic(target) as scratch:
                self._request("get_file", self.url, str(scratch))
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
            self._request("put_file", str(source), self.url)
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
                self._request("rm", place.url, recursive=True)

    def _request(self, method: str, *arguments: Any, **options: Any) -> Any:
        # botocore counts attempts and not seconds, so it cannot wait out an outage of a given length.
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: self.is_s3 and _is_outage(error)),
            stop=tenacity.stop_after_delay(self.retry_seconds),
            wait=tenacity.wait_exponential(0.5, max=5),
            reraise=True,
        )
        try:
            return retrying(lambda: getattr(self.filesystem(), method)(*arguments, **options))
        except Exception as error:
            if not _is_refusal(error) and not _is_outage(error):
                raise
            advice = "Check the keys." if _is_refusal(error) else "Check that it is up; 'reelgate doctor' tests it."
            raise ReelgateError(f"Cannot reach {self.url}: {str(error).rstrip('.')}. {advice}") from None


def _is_refusal(error: BaseException) -> bool:
    return isinstance(error, PermissionError) or "Credentials" in type(error).__name__


def _is_outage(error: BaseException) -> bool:
    """Any error that says nothing else, since botocore's, aiohttp's and the system's have no common base."""
    known = isinstance(error, FileNotFoundError | ReelgateError) or getattr(error, "errno", None) == errno.ENOSPC
    return isinstance(error, Exception) and not known and not _is_refusal(error)
