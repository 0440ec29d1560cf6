"""All that a decision of the gate rests on. It is stored, so that anyone can work the decision out again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Self

from reelgate.components.common.files import read_versioned, write_json
from reelgate.components.common.tables import read_rows, write_rows
from reelgate.components.data.mix import Row, contested
from reelgate.components.evaluation.scores import Score

FORMAT = 3  # format 1 lacks the best earlier model, and 2 the baseline
FACTS = "evidence.json"
TABLES = ("candidate", "production", "recompressed", "best", "baseline")


def tables_in(folder: Path) -> list[str]:
    return [name for name in TABLES if (folder / f"{name}.csv").exists()]


@dataclass
class Evidence:
    candidate: list[Score] = field(default_factory=list)  # on test splits and holdouts that neither model has seen
    production: list[Score] = field(default_factory=list)  # on the same videos
    recompressed: list[Score] = field(default_factory=list)  # the candidate's, on some of them
    against: str | None = None  # the production model, if there is another one
    holdouts: list[str] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)  # for some videos, from the file to the verdict
    served_gap: float = 0.0  # the largest difference between those verdicts' scores and the table's
    leaks: int = 0  # that were accepted in the candidate's audit
    withdrawn: str | None = None  # this model, under the name by which it was rolled back
    failures: list[str] = field(default_factory=list)  # measurements that could not be taken
    best_version: str | None = None  # of the models that were live before production, if it is ahead of that
    best: list[Score] = field(default_factory=list)
    baseline_version: str | None = None  # the policy's, unless that is the candidate or production
    baseline: list[Score] = field(default_factory=list)  # on those of the videos that it has not seen either

    @cached_property
    def main(self) -> list[Score]:
        return self.main_of(self.candidate, self.holdouts)

    @staticmethod
    def main_of(rows: Sequence[Row], holdouts: Sequence[str]) -> list[Row]:
        """The test splits, less easy and hard datasets. If they lack a class, the holdouts too."""
        test = [row for row in rows if row.dataset not in holdouts]
        return contested(test if len({row.fake for row in test}) == 2 else rows)

    def save(self, folder: Path) -> None:
        for name in TABLES:
            write_rows(folder / f"{name}.csv", Score, getattr(self, name))
        facts = {part.name: getattr(self, part.name) for part in fields(self) if part.name not in TABLES}
        write_json(folder / FACTS, {"format": FORMAT, **facts})

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = read_versioned(folder / FACTS, FORMAT)
        del facts["format"]
        facts |= {name: read_rows(folder / f"{name}.csv", Score) for name in tables_in(folder)}
        return cls(**facts)
