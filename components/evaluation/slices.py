"""Figures for each dataset, and for each value of a manifest's extra columns."""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from reelgate.components.evaluation.metrics import Columns
from reelgate.components.evaluation.scores import Score

MOST_VALUES = 12
EMPTY, OTHER = "(empty)", "(others)"


def slices(table: Sequence[Score]) -> dict[str, dict[str, Any]]:
    """By column and value. A column that tells no videos apart, or every one, is left out."""
    rows = [row for row in table if row.counts]
    extras, scored = [json.loads(row.extra or "{}") for row in rows], Columns.counted(rows)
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
    if numbers := _numbers(set(cells) - {EMPTY}):
        spelled = {number: cell for cell, number in sorted(numbers.items(), key=lambda pair: (-len(pair[0]), pair[0]))}
        names = {cell: spelled[number] for cell, number in numbers.items()}
        if len(spelled) > MOST_VALUES:
            edges = np.quantile([numbers[c] for c in cells if c != EMPTY], [0.25, 0.5, 0.75], method="lower")
            part = {cell: int(np.searchsorted(edges, number)) for cell, number in numbers.items()}
            spans = {p: [numbers[cell] for cell in numbers if part[cell] == p] for p in set(part.values())}
            labels = {p: f"{spelled[min(span)]} to {spelled[max(span)]}" for p, span in spans.items()}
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


def _numbers(cells: set[str]) -> dict[str, float]:
    """With a decimal point or comma, whichever fits all. If both do but order them otherwise, they count as words."""
    readings = []
    for decimal, thousands in (".,", ",."):
        grouped, reading = re.compile(rf"-?[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+([{decimal}]\d+)?"), {}
        for cell in cells:
            plain = re.sub(f"[{thousands} ']", "", cell) if grouped.fullmatch(cell) else cell
            with suppress(ValueError):
                if thousands not in plain and math.isfinite(number := float(plain.replace(decimal, "."))):
                    reading[cell] = number
        if len(reading) == len(cells):
            readings.append(reading)
    orders = {tuple(sorted(sorted(cells), key=reading.__getitem__)) for reading in readings}
    return readings[0] if len(orders) == 1 else {}


def _figures(part: Columns) -> dict[str, Any]:
    fakes, reals = part.sizes
    return {
        "real": reals,
        "fake": fakes,
        **part.scored.auc(),
        **part.rate("recall"),
        **part.rate("false_positive_rate"),
    }
