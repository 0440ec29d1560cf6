"""How well a model's segments match the periods that a dataset says are forged."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from reelgate.components.common.errors import count

Spans = Sequence[Sequence[float]]


def segment_match(periods: Sequence[Spans], segments: Sequence[Spans]) -> dict[str, Any]:
    """Both have a list for each video. The overlap is the mean intersection over union, in time."""
    pairs = list(zip(periods, segments, strict=True))
    found = [
        any(_length([span]) + _length([period]) > _length([span, period]) + 1e-9 for span in ours)
        for true, ours in pairs
        for period in true
    ]
    overlaps = [(_length(true) + _length(ours)) / _length([*true, *ours]) - 1 for true, ours in pairs]
    return {"videos": len(pairs), "periods": len(found), "found": sum(found), "overlap": float(np.mean(overlaps))}


def in_words(match: Mapping[str, Any]) -> str:
    return (
        f"Its segments touch {match['found']:,} of {count(match['periods'], 'forged period')}, and overlap them by "
        f"{match['overlap']:.2f} (intersection over union)."
    )


def _length(spans: Spans) -> float:
    """Of their union."""
    total, reached = 0.0, -np.inf
    for start, end in sorted(map(tuple, spans)):
        total, reached = total + max(0, end - max(start, reached)), max(reached, end)
    return total
