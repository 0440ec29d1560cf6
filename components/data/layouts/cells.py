"""The values in a row of a list, as people and their tools write them."""

import re
from dataclasses import dataclass
from pathlib import Path

from reelgate.components.common.errors import ReelgateError
from reelgate.components.data.layouts.records import EXTRA, read_records
from reelgate.components.data.layouts.words import LABEL_WORDS, SPLIT_WORDS

TRUTH = {**dict.fromkeys(["1", "1.0", "true", "yes"], "1"), **dict.fromkeys(["0", "0.0", "false", "no"], "0")}
NOTHING = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}  # how tools write an empty cell
NUMBER = r"['\"]?(\d+(?:\.\d+)?(?:e-?\d+)?)['\"]?"
PERIOD = re.compile(rf"[\[(]\s*{NUMBER}\s*,\s*{NUMBER}\s*[\])]|(\d+(?:[.,]\d+)?)\s*[-–]\s*(\d+(?:[.,]\d+)?)")


@dataclass(frozen=True)
class Row:
    file: Path
    where: str
    cells: dict[str, str]

    @property
    def path(self) -> str:
        if not self.cells["path"]:
            raise self.refuse("the path is empty. Fill it in, or remove the row.")
        return self.cells["path"].replace("\\", "/")

    def get(self, column: str) -> str:
        cell = self.cells.get(column) or self.cells.get(EXTRA + column, "")
        return "" if cell.lower() in NOTHING else cell

    def label(self) -> str:
        if not (label := LABEL_WORDS.get(self.get("label").lower())):
            raise self.refuse(f"'{self.get('label')}' is not a label. Write real or fake.")
        return label

    def split(self, column: str) -> str:
        if (cell := self.get(column)) and cell.lower() not in SPLIT_WORDS:
            raise self.refuse(f"'{cell}' is not a split. Write train, val or test, or leave it empty.")
        return SPLIT_WORDS.get(cell.lower(), "")

    def flag(self, column: str) -> bool:
        if (cell := self.get(column)) and cell.lower() not in TRUTH:
            raise self.refuse(f"{column} is '{cell}'. Write true or false.")
        return TRUTH.get(cell.lower()) == "1"

    def periods(self) -> str:
        """From [[2, 3.5]] or 2-3.5, in the manifest's form."""
        cell = self.get("periods")
        found = [[float(end.replace(",", ".")) for end in ends if end] for ends in PERIOD.findall(cell)]
        if PERIOD.sub("", cell).strip("[](),; ") or any(start >= end for start, end in found):
            raise self.refuse(f"'{cell}' is no list of periods. Write them in seconds, like 2-3.5; 7-8.")
        return " ".join(f"{start:.3f}-{end:.3f}" for start, end in sorted(found))

    def refuse(self, cause: str) -> ReelgateError:
        return ReelgateError(f"{self.file}, {self.where}: {cause}")


def rows_of(file: Path, labelled: bool = False) -> list[Row]:
    return [Row(file, where, cells) for where, cells in read_records(file, labelled)]
