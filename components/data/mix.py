"""How datasets are combined: which are balanced by twins, and how much of training each gets."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, TypeVar

import numpy as np

REVIEWED = "reviewed"  # the dataset of uploads that were kept for review, which were picked for being hard
STILL = 0.25  # of a video, in the size of a dataset


class Labelled(Protocol):
    @property
    def dataset(self) -> str: ...

    @property
    def fake(self) -> bool: ...


class Drawn(Labelled, Protocol):
    @property
    def still(self) -> bool: ...


Row = TypeVar("Row", bound=Labelled)


def twinned(rows: Iterable[Labelled]) -> set[str]:
    """The datasets of real footage alone that no true fakes stand against, so that their twins must.

    Beside another dataset's fakes they could be told by their source, and a model would learn just that.
    """
    sizes = Counter((row.dataset, row.fake) for row in rows)
    reals, fakes = ({dataset for dataset, fake in sizes if fake == kind} for kind in (False, True))
    lone_reals, lone_fakes = (
        sum(sizes[name, False] for name in reals - fakes),
        sum(sizes[n, True] for n in fakes - reals),
    )
    # One dataset may bring the real videos and another the fakes.
    matched = fakes and (not reals & fakes or 2 * lone_fakes >= lone_reals)
    return set() if matched else reals - fakes


def contested(rows: Sequence[Row]) -> list[Row]:
    """The rows that figures are made of. Easy datasets and hard ones count only where a class would else be missing."""
    for apart in (twinned(rows) | {REVIEWED}, twinned(rows)):
        kept = [row for row in rows if row.dataset not in apart]
        if {row.fake for row in kept} == {row.fake for row in rows}:
            return kept
    return list(rows)


def chances(rows: Sequence[Drawn], weights: Mapping[str, float]) -> np.ndarray:
    """Of being drawn, among rows of one class. A dataset's share grows with the root of its size."""
    sizes: dict[str, float] = {}
    for row in rows:
        sizes[row.dataset] = sizes.get(row.dataset, 0) + (STILL if row.still else 1)
    each = np.array([weights.get(r.dataset, 1) * (STILL if r.still else 1) / sizes[r.dataset] ** 0.5 for r in rows])
    return each / each.sum()
