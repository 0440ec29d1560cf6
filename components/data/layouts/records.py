"""The rows of a CSV or JSON file as people save them, under our column names."""

import csv
import io
import json
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from reelgate.components.common.errors import ReelgateError

MAX_BYTES = 512 * 2**20
HEADER_WITHIN = 50  # rows
SEPARATORS = ",;\t|"
COLUMNS = {
    "path": "path file filename filepath video videopath image imagepath videoname",
    "label": "label class",
    "is_fake": "isfake",
    "is_real": "isreal",
    "group": "group groupid",
    "method": "method",
    "split": "split",
    "periods": "visualfakesegments fakeperiods",
}

EXTRA = "+"  # before the name of any other column
MOST_EXTRA = 30

Record = tuple[str, dict[str, str]]  # where it stands, and its cells


@dataclass(frozen=True, eq=False)
class Schema:
    columns: dict[str, str]  # each with its spellings
    required: tuple[set[str], ...]  # one of each of these, and two columns in all, make a header
    needs: str  # that, in words

    def is_header(self, found: dict[str, int]) -> bool:
        return len(found) > 1 and all(names & found.keys() for names in self.required)


MANIFEST = Schema(COLUMNS, ({"path"}, {"label", "is_fake", "is_real"}), "It needs the columns 'path' and 'label'")
UNLABELLED = replace(MANIFEST, required=({"path"},))


def read_records(file: Path, labelled: bool = True) -> list[Record]:
    return read_table(file, MANIFEST if labelled else UNLABELLED)


def read_table(file: Path, schema: Schema) -> list[Record]:
    if file.stat().st_size > MAX_BYTES:
        raise ReelgateError(f"{file} is over the limit of {MAX_BYTES >> 20} MiB. Add it in parts.")
    try:
        text = file.read_text(encoding="utf-8-sig")
        records = _from_json(file, text, schema) if "json" in file.suffix.lower() else _from_csv(file, text, schema)
    except UnicodeDecodeError:
        raise ReelgateError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8' or as UTF-8 JSON.") from None
    except (csv.Error, json.JSONDecodeError) as error:
        raise ReelgateError(f"{file} cannot be read: {error}. Correct it there.") from None
    return [(where, cells) for where, cells in records if any(cells.get(column) for column in schema.columns)]


@lru_cache(maxsize=64)  # each item of a JSON list names them again
def _columns(file: Path, headings: tuple[str, ...], schema: Schema) -> dict[str, int]:
    """Where each known column stands. Our own name for a column wins over its other spellings."""
    names = [" ".join(heading.replace("_", " ").casefold().split()) for heading in headings]
    plain = [re.sub(r"\W", "", name) for name in names]
    found = {}
    for column, spellings in schema.columns.items():
        if spelling := next((word for word in spellings.split() if word in plain), None):
            if plain.count(spelling) > 1:
                raise ReelgateError(f"{file} has two columns called '{spelling}'. Remove one.")
            found[column] = plain.index(spelling)
    others = [place for place, name in enumerate(plain) if name and place not in found.values()]
    return found | {EXTRA + names[place]: place for place in others[:MOST_EXTRA]}


def _from_csv(file: Path, text: str, schema: Schema) -> list[Record]:
    for separator in SEPARATORS:
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        for header in islice(rows, HEADER_WITHIN):
            if schema.is_header(columns := _columns(file, tuple(header), schema)):
                return [
                    (f"line {rows.line_num}", _cells(file, rows.line_num, row, columns, len(header), separator))
                    for row in rows
                    if row != header
                ]
    raise ReelgateError(f"{file} has no header row. {schema.needs}, separated by commas, semicolons or tabs.")


def _cells(
    file: Path, line: int, row: list[str], columns: dict[str, int], width: int, separator: str
) -> dict[str, str]:
    if any(cell.strip() for cell in row[width:]):
        raise ReelgateError(f"{file}, line {line}: more cells than columns. Put quotes around names with commas.")
    cells = {column: row[place].strip() if place < len(row) else "" for column, place in columns.items()}
    # A note may have several lines, but one that looks like a row was swallowed by a stray quote.
    swallowed = any(later.count(separator) >= width - 1 for cell in row for later in cell.split("\n")[1:])
    if swallowed or any("\n" in cell for column, cell in cells.items() if not column.startswith(EXTRA)):
        raise ReelgateError(f"{file}, line {line}: a cell runs over several lines. Close its quotes.")
    return cells


def _from_json(file: Path, text: str, schema: Schema) -> list[Record]:
    data: Any
    if file.suffix.lower() == ".jsonl":
        data = [json.loads(line) for line in text.split("\n") if line.strip()]
    else:
        data = json.loads(text)
    if isinstance(data, dict):
        if len(lists := [value for value in data.values() if isinstance(value, list)]) == 1:
            data = lists[0]
        elif all(isinstance(value, dict) for value in data.values()):
            data = [{"path": path, **cells} for path, cells in data.items()]
    if not isinstance(data, list) or not all(isinstance(item, dict) for item in data):
        raise ReelgateError(f"{file} is not a list of objects. {schema.needs}.")
    records = []
    for number, item in enumerate(data, 1):
        columns = _columns(file, tuple(item), schema)
        values = ["" if v is None else str(v).strip() for v in item.values()]
        if item and not schema.is_header(columns):
            raise ReelgateError(f"{file}, item {number}: a column is missing. {schema.needs}.")
        records.append((f"item {number}", {column: values[place] for column, place in columns.items()}))
    return records
