"""Lists of dataclasses as CSV files."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import IO, Any, TypeVar

from reelgate.components.common.files import atomic

Row = TypeVar("Row")


def write_rows(path: Path, kind: Any, rows: Iterable[Any]) -> None:
    """For reelgate to read back exactly. See `export` for files that people open."""
    names = [field.name for field in fields(kind)]
    with atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(names)
        writer.writerows([getattr(row, name) for name in names] for row in rows)


def read_rows(path: Path, kind: type[Row]) -> list[Row]:
    types: dict[str, Any] = {field.name: field.type for field in fields(kind)}  # type: ignore[arg-type]
    with path.open(newline="", encoding="utf-8") as file:
        return [kind(**{name: types[name](text) for name, text in row.items()}) for row in csv.DictReader(file)]


def export(file: IO[str], columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """A CSV in which a spreadsheet takes no cell for a formula."""
    writer = csv.writer(file)
    writer.writerow(columns)
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)


def export_file(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        export(file, columns, rows)


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
