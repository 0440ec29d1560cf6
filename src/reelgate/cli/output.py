"""Keep the terminal for reelgate's own words, and send what libraries print to the workspace's log."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from reelgate.api.workspace import Workspace
from reelgate.components.common import progress
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.operations.listings import Rows

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
Wait = Annotated[bool, typer.Option("--wait", help="If the workspace is in use, wait for it.")]
MODEL_HELP = "production, latest or a version like v3."
MAX_LOG_BYTES = 20 * 2**20

results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
log_file: Path | None = None


def enter(folder: Path) -> Workspace:
    """Open the workspace. From here on, only `results` and `progress` reach the user."""
    log_to(WorkspaceDir.open(folder).log)
    return Workspace(folder)


def log_to(file: Path) -> None:
    global log_file
    log_file = file
    if log_file.exists() and log_file.stat().st_size > MAX_LOG_BYTES:
        log_file.replace(log_file.with_suffix(".old.log"))
    # By descriptor, which catches compiled code and child processes too.
    with log_file.open("ab") as log:
        for console, stream in ((results, sys.stdout), (progress.console, sys.stderr)):
            stream.flush()
            console.file = os.fdopen(os.dup(stream.fileno()), "w", encoding=stream.encoding, errors="replace")
            os.dup2(log.fileno(), stream.fileno())


def listing(folder: Path, rows: Callable[[WorkspaceDir], Rows]) -> Rows:
    """The API's tables are DataFrames, and importing pandas would double the time of these commands."""
    return enter(folder)._listing(rows)


def line(text: str, style: str = "") -> None:
    results.print(progress.printable(text), style=style)


def verdict(answer: Mapping[str, Any]) -> None:
    score = "" if answer["score"] is None else f" {answer['score']:.2f}"
    line(f"{answer['file']}: {answer['verdict']}{score} ({answer['model']}: {answer['reason']})")


def confirm(question: str) -> bool:
    progress.console.print(progress.printable(f"{question} [y/N] "), end="")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def as_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False), file=results.file, flush=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    grid = Table(box=None, pad_edge=False)
    for heading in headings:
        grid.add_column(heading, overflow="fold")
    for row in rows:
        grid.add_row(*(Text(progress.printable(str(cell))) for cell in row))
    Console(file=results.file, width=None if results.is_terminal else 1000).print(grid)
