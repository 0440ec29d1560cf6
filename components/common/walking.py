"""The files in a user's folder."""

import os
from collections.abc import Iterator, Set
from pathlib import Path

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.workspace import WorkspaceDir


def walk(folder: Path, visited: Set[Path] = frozenset()) -> Iterator[Path]:
    """Every file below it, less what operating systems leave behind."""
    if folder.resolve() in visited:  # a link that leads back up
        return
    try:
        items = list(os.scandir(folder))
    except OSError as error:
        raise ReelgateError(f"{folder}: {error.strerror}. Make the folder readable.") from None
    for item in items:
        if item.name.startswith(".") or item.name.lower() in ("__macosx", "thumbs.db", "desktop.ini"):
            continue
        if item.is_dir():
            if WorkspaceDir(Path(item.path)).marker.exists():  # its contact sheets are no samples
                continue
            yield from walk(Path(item.path), visited | {folder.resolve()})
        else:
            yield Path(item.path)
