"""Atomic writes, content hashes and versioned JSON."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from reelgate.components.common.errors import ReelgateError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path for a file or a new folder, which becomes `path` if the block succeeds.

    Its contents reach the disk before its name does, so a power cut leaves the old or the new, and never half.
    """
    made = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{_partial(path)}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        sync(scratch, *scratch.rglob("*"))
        scratch.replace(path)
        sync(*path.parents[: len(made) + 1])
    finally:
        remove(scratch)


def remove_partials(path: Path) -> None:
    """What killed writers of this path left. Call it while holding the lock that all its writers hold."""
    for scratch in path.parent.glob(f"{_partial(path)}*"):
        remove(scratch)


def _partial(path: Path) -> str:
    return f".partial-{digest(path.name)[:8]}"


def sync(*paths: Path) -> None:
    """Wait until these files, or these folders' lists of names, are on the disk."""
    for path in paths:
        if not path.is_symlink():
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ReelgateError(f"{path} is not valid JSON ({error}). Mend it or restore a copy.") from None


def read_cached(path: Path) -> Any:
    """JSON that can be made again: None if it is missing or was cut short."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """A stored record, unless a later reelgate wrote it."""
    record = read_json(path)
    if record["format"] > newest:
        raise ReelgateError(
            f"{path} has format {record['format']}, and this reelgate reads up to {newest}. Upgrade reelgate."
        )
    return record


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()[:32]


def digest(*parts: Any) -> str:
    """A short name for some JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
