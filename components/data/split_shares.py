"""Deal whole groups out to the splits, so that each gets its share of each class."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reelgate.components.data.manifest import LABELS, SPLITS

Kind = tuple[str, str]  # dataset and label


@dataclass(frozen=True)
class Lot:
    """A group that has no side yet."""

    sizes: Counter[Kind]
    allowed: tuple[str, ...]

    @property
    def labels(self) -> set[str]:
        return {label for _, label in self.sizes}


def deal(lots: Sequence[Lot], placed: Mapping[str, Counter[Kind]], shares: Mapping[str, float]) -> list[str]:
    """A side for each lot. Give the lots in a random order."""
    have = {side: Counter(placed.get(side, {})) for side in SPLITS}
    sides: dict[int, str] = {}

    def give(lot: int, side: str) -> None:
        sides[lot] = side
        have[side].update(lots[lot].sizes)

    def crowding(lot: Lot, side: str) -> float:
        return sum(size * (have[side][kind] + size / 2) for kind, size in lot.sizes.items()) / shares[side]

    # A group too large for the small sides trains. Then each side gets each class, and then its share.
    total = sum(lot.sizes.total() for lot in lots) + sum(sizes.total() for sizes in have.values())
    by_size = sorted(range(len(lots)), key=lambda lot: -lots[lot].sizes.total())
    large = [lot for lot in by_size if lots[lot].sizes.total() > total * min(shares.values())]
    small = sorted(set(range(len(lots))) - set(large))
    for side in ("train", "test", "val"):
        order = large + small if side == "train" else small + large[::-1]
        while missing := set(LABELS) - {label for _, label in have[side]}:
            free = [n for n in order if n not in sides and side in lots[n].allowed and lots[n].labels & missing]
            if not free:
                break
            # One that has what is missing and no more, so that mixed groups are left for the other sides.
            give(max(free, key=lambda n: (len(lots[n].labels & missing), -len(lots[n].labels))), side)
    for number in large + small:
        if number not in sides:
            give(number, min(lots[number].allowed, key=lambda side: crowding(lots[number], side)))
    return [sides[number] for number in range(len(lots))]
