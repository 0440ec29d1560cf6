"""All that a decision of the gate rests on. It is stored, so that anyone can work the decision out again."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Self

from reelgate.components.common.files import read_versioned, write_json
from reelgate.components.common.tables import read_rows, write_rows
from reelgate.components.data.mix import contested
from reelgate.components.evaluation.scores import Score

FORMAT = 1
FACTS = "evidence.json"
TABLES = ("candidate", "production", "recompressed")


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

    @property
    def main(self) -> list[Score]:
        """The test splits, less twinned datasets. If they lack a class, as with real footage alone, the holdouts."""
        test = [row for row in self.candidate if row.dataset not in self.holdouts]
        return contested(test if len({row.label for row in test}) == 2 else self.candidate)

    def save(self, folder: Path) -> None:
        for name in TABLES:
            write_rows(folder / f"{name}.csv", Score, getattr(self, name))
        facts = {part.name: getattr(self, part.name) for part in fields(self) if part.name not in TABLES}
        write_json(folder / FACTS, {"format": FORMAT, **facts})

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = read_versioned(folder / FACTS, FORMAT)
        del facts["format"]
        facts |= {name: read_rows(folder / f"{name}.csv", Score) for name in TABLES}
        return cls(**facts)
