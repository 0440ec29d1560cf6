"""Assign whole groups to the splits, so that each split gets its share of each class of each dataset.

scikit-learn's StratifiedGroupKFold makes equal folds from scratch. Here the shares differ, and videos that already
have a split keep it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reelgate.components.data.manifest import LABELS, SPLITS

Stratum = tuple[str, str]  # dataset and label


@dataclass(frozen=True)
class Group:
    sizes: Counter[Stratum]
    allowed: tuple[str, ...]  # the splits that it may go to

    @property
    def labels(self) -> set[str]:
        return {label for _, label in self.sizes}


def stratify(groups: Sequence[Group], placed: Mapping[str, Counter[Stratum]], shares: Mapping[str, float]) -> list[str]:
    """A split for each group, given what the splits hold already. Pass the groups in a random order."""
    sizes = {split: Counter(placed.get(split, {})) for split in SPLITS}
    chosen: dict[int, str] = {}

    def place(number: int, split: str) -> None:
        chosen[number] = split
        sizes[split].update(groups[number].sizes)

    def fullness(group: Group, split: str) -> float:
        return sum(size * (sizes[split][stratum] + size / 2) for stratum, size in group.sizes.items()) / shares[split]

    total = sum(group.sizes.total() for group in groups) + sum(own.total() for own in sizes.values())
    by_size = sorted(range(len(groups)), key=lambda n: -groups[n].sizes.total())
    large = [n for n in by_size if groups[n].sizes.total() > total * min(shares.values())]
    small = sorted(set(range(len(groups))) - set(large))
    # First each split gets each class. A group that is too large for the small splits goes to training if it can.
    for split in ("train", "test", "val"):
        order = large + small if split == "train" else small + large[::-1]
        while missing := set(LABELS) - {label for _, label in sizes[split]}:
            free = [n for n in order if n not in chosen and split in groups[n].allowed and groups[n].labels & missing]
            if not free:
                break
            # One that has what is missing and no more, so that mixed groups are left for the other splits.
            place(max(free, key=lambda n: (len(groups[n].labels & missing), -len(groups[n].labels))), split)
    for number in large + small:
        if number not in chosen:
            place(number, min(groups[number].allowed, key=lambda split: fullness(groups[number], split)))
    return [chosen[number] for number in range(len(groups))]
