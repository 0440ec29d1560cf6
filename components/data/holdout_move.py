"""Take whole groups from a holdout into training, and leave the rest to test on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy.cluster.hierarchy import DisjointSet

from reelgate.components.common.errors import ReelgateError, count, suggest
from reelgate.components.common.files import digest
from reelgate.components.data.manifest import Video, of_dataset
from reelgate.components.data.splits import BORROWED
from reelgate.components.data.store import Store, Version

USUAL_SHARE = 0.5


@dataclass(frozen=True)
class Moved:
    version: Version
    dataset: str  # that they are in now
    videos: int
    groups: int
    notes: list[str]


def moved_name(holdout: str) -> str:
    return f"{holdout[:58]}-train"


def move(store: Store, holdout: str, share: float | None, methods: Sequence[str]) -> Moved:
    """With methods and no share, every group that has one of them."""
    current, target = store.current(), moved_name(holdout)
    if (own := of_dataset(current, holdout))[0].role != "holdout":
        raise ReelgateError(f"'{holdout}' is trained on already. Name a holdout; 'reelgate data list' shows them.")
    if any(video.dataset == target and video.role != "train" for video in current):
        raise ReelgateError(f"The videos would go to '{target}', which is a holdout too. Add that under another name.")
    known, wanted = {video.method.casefold() for video in own} - {""}, {method.casefold() for method in methods}
    for method in sorted(wanted - known):
        raise ReelgateError(
            f"'{holdout}' has no method '{method}'. {suggest(method, known) if known else 'Use --share.'}"
        )

    history, notes = store.memory().splits, []
    groups = [g for g in _groups(current, holdout) if not wanted or wanted & _methods(g, holdout)]
    free = [
        g
        for g in groups
        if all(v.dataset == holdout or (history.get(v.id) == BORROWED and v.role == "train") for v in g)
    ]
    if len(free) < len(groups):
        notes.append(
            f"{count(len(groups) - len(free), 'group')} stayed, for sharing footage or people with other test data"
        )
    if not (chosen := _share_of(free, holdout, share or (1 if wanted else USUAL_SHARE))):
        raise ReelgateError(
            f"No whole group of '{holdout}' can be moved. {'. '.join(notes) or 'Give a larger --share'}."
        )

    leaving = {video for group in chosen for video in group}
    # As a given split, which keeps them out of the test and lets the splitter carve validation from them.
    videos = [
        replace(v, dataset=target if v.dataset == holdout else v.dataset, role="train", given="train", split="")
        if v in leaving
        else v
        for v in current
    ]
    taken = [video for video in own if video in leaving]
    left = {video.method.casefold() for video in own if video not in leaving and video.split}
    if along := sorted({video.method for video in taken if wanted and video.method.casefold() not in {*wanted, ""}}):
        notes.append(f"Fakes by {', '.join(along)} went along, since they share footage with the others")
    if untested := sorted({video.method for video in taken if video.method.casefold() not in {*left, ""}}):
        notes.append(f"'{holdout}' has no {', '.join(untested)} left to test on. 'reelgate data restore' undoes a move")
    videos.sort(key=lambda video: (video.dataset, video.path, video.id))
    version = store.split_and_save(videos, f"move {count(len(taken), 'video')} of {holdout}")
    return Moved(version, target, len(taken), len(chosen), notes)


def _groups(videos: Sequence[Video], holdout: str) -> list[list[Video]]:
    """Of test videos. A fake also ties its group to that of the person whose face it wears."""
    tested, joined = [video for video in videos if video.split == "test"], DisjointSet()
    for video in tested:
        for tie in [video.group, *video.people]:
            joined.add(tie)
            joined.merge(tie, video.group)
    groups = defaultdict(list)
    for video in tested:
        groups[joined[video.group]].append(video)
    return [group for group in groups.values() if any(video.dataset == holdout for video in group)]


def _methods(group: Sequence[Video], holdout: str) -> set[str]:
    return {video.method.casefold() for video in group if video.fake and video.dataset == holdout}


def _share_of(groups: Sequence[list[Video]], holdout: str, share: float) -> list[list[Video]]:
    """Evenly through the groups in the order of their methods, so that each method both moves and stays if it can."""
    ordered = sorted(groups, key=lambda group: (sorted(_methods(group, holdout)), digest(min(v.id for v in group))))
    return [group for n, group in enumerate(ordered) if int((n + 1) * share + 0.5) > int(n * share + 0.5)]
