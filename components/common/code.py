"""reelgate's own installed source."""

from functools import cache
from pathlib import Path

from reelgate.components.common.files import digest, file_hash

COMPONENTS = Path(__file__).resolve().parents[1]


@cache
def installed_code() -> str:
    """A fingerprint that tells two installations apart. No cache is keyed by it."""
    return digest([file_hash(file) for file in sorted([*COMPONENTS.rglob("*.py"), *COMPONENTS.rglob("*.html")])])
