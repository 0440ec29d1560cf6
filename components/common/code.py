"""Fingerprints of reelgate's own source, so that a code change renews what that code made."""

from functools import cache
from pathlib import Path

from reelgate.components.common.files import digest, file_hash

COMPONENTS = Path(__file__).resolve().parents[1]


@cache
def code_digest(*parts: str) -> str:
    """The fingerprint of some folders and files, named from `components/`."""
    files: list[Path] = []
    for path in (COMPONENTS / part for part in parts):
        files += [path] if path.is_file() else sorted([*path.rglob("*.py"), *path.rglob("*.html")])
    return digest([file_hash(file) for file in files])
