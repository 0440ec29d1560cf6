"""Lists of dataclasses as CSV files."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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


def read_columns(path: Path, *names: str) -> Iterator[list[str]]:
    """Many times faster than `read_rows`."""
    with path.open(newline="", encoding="utf-8") as file:
        places = list(map(next(rows := csv.reader(file)).index, names))
        yield from ([row[place] for place in places] for row in rows)


def row_writer(file: IO[str], columns: Sequence[str]) -> Callable[[Mapping[str, Any]], None]:
    """For a CSV in which a spreadsheet takes no cell for a formula."""
    (writer := csv.writer(file)).writerow(columns)
    return lambda row: writer.writerow([_inert(row.get(column)) for column in columns])


def export(file: IO[str], columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    write = row_writer(file, columns)
    for row in rows:
        write(row)


def export_file(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        export(file, columns, rows)


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
