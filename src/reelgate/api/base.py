"""What the parts of `Workspace` share."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from reelgate.api.process import isolated
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.workspace import WorkspaceDir

PathLike = str | os.PathLike[str]
Names = PathLike | Iterable[PathLike]


class Base:
    def __init__(self, path: PathLike = ".") -> None:
        self.path = Path(path).expanduser().absolute()

    def __repr__(self) -> str:
        return f"Workspace({str(self.path)!r})"

    @property
    def log(self) -> Path | None:
        """The file that gets what the libraries print, once the workspace exists."""
        with suppress(ReelgateError):
            return WorkspaceDir.find(self.path).log
        return None

    def _open(self) -> WorkspaceDir:
        """Only inside an `isolated` method, since it sets variables."""
        return WorkspaceDir.open(self.path)

    @isolated
    def _listing(self, rows: Callable[[WorkspaceDir], list[dict[str, Any]]]) -> list[dict[str, Any]]:
        return rows(self._open())


def several(value: Names | None) -> list[str]:
    """One name may stand for a list of one."""
    return [os.fspath(item) for item in ([value] if isinstance(value, str | os.PathLike) else value or ())]


def one_of(name: str, value: object, *choices: object) -> None:
    if value not in choices:
        raise ReelgateError(f"{name} cannot be {value!r}. Choose from: {', '.join(map(repr, choices))}.")


def within(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise ReelgateError(f"{name} cannot be {value}. Give a number from {least} to {most}.")
