"""Figures for each dataset, and for each value of a manifest's extra columns."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from reelgate.components.evaluation.metrics import Columns
from reelgate.components.evaluation.scores import Score

MOST_VALUES = 12
EMPTY, OTHER = "(empty)", "(others)"


def slices(table: Sequence[Score]) -> dict[str, dict[str, Any]]:
    """By column and value. A column that tells no videos apart, or every one, is left out."""
    rows = [row for row in table if not row.abstained]
    extras, scored = [json.loads(row.extra or "{}") for row in rows], Columns.of(rows)
    columns = {"dataset": [row.dataset for row in rows]}
    columns |= {name: [extra.get(name, EMPTY) for extra in extras] for name in sorted(set().union(*extras))}
    found = {}
    for name, cells in columns.items():
        values, order = _grouped(cells)
        if len(order) > 1:
            found[name] = {value: _figures(scored[np.array(values) == value]) for value in order}
    return found


def _grouped(cells: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each row's slice, and the slices in order: many numbers by quartile, and of many words the commonest."""
    numbers = {cell: _number(cell) for cell in set(cells) - {EMPTY}}
    if numbers and all(map(math.isfinite, numbers.values())):
        names = {cell: f"{number:.12g}" for cell, number in numbers.items()}
        if len(set(names.values())) > MOST_VALUES:
            edges = np.quantile([numbers[c] for c in cells if c != EMPTY], [0.25, 0.5, 0.75], method="lower")
            part = {cell: int(np.searchsorted(edges, number)) for cell, number in numbers.items()}
            spans = {p: [numbers[cell] for cell in numbers if part[cell] == p] for p in set(part.values())}
            labels = {p: f"{min(span):g} to {max(span):g}" for p, span in spans.items()}
            names = {cell: labels[part[cell]] for cell in numbers}
        order = list(dict.fromkeys(names[cell] for cell in sorted(numbers, key=numbers.__getitem__)))
    else:
        sizes = Counter(cell for cell in sorted(cells) if cell != EMPTY)
        if len(sizes) > 1 and len(sizes) == sizes.total():
            return [], []
        common = sorted(cell for cell, _ in sizes.most_common(MOST_VALUES))
        names = {cell: cell if cell in common else OTHER for cell in sizes}
        order = common + [OTHER] * (len(sizes) > MOST_VALUES)
    return [names.get(cell, EMPTY) for cell in cells], order + [EMPTY] * (EMPTY in cells)


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def _figures(part: Columns) -> dict[str, Any]:
    fakes, reals = part.sizes
    return {"real": reals, "fake": fakes, **part.auc(), **part.rate("recall"), **part.rate("false_positive_rate")}
