"""Find the footage and the people that are in two splits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

from reelgate.components.data.findings import Finding
from reelgate.components.data.manifest import SPLITS, Video


def find_leaks(everything: Sequence[Video], audited: Set[str]) -> Iterator[Finding]:
    """Those that touch an audited id. Files that were named for a closer tie are not named again."""
    named = set[str]()
    for (subject, _), videos in _units(everything).items():
        if len({video.split for video in videos}) == 1 or not any(video.id in audited for video in videos):
            continue
        if not named.issuperset(files := list(dict.fromkeys(video.path for video in videos))):
            named.update(files)
            examples = (next((f"{v.path} ({split})" for v in videos if v.split == split), "") for split in SPLITS)
            message = f"{subject} in two splits: {', '.join(filter(None, examples))}."
            yield Finding("leak", message, blocking=True, files=files)


def _units(videos: Sequence[Video]) -> dict[tuple[str, str], list[Video]]:
    """The videos that have to share a split, by what they share and its name. The closest ties come first."""
    placed, units = [video for video in videos if video.split], defaultdict(list)
    for video in placed:
        units["The same bytes are", video.id].append(video)
    for video in placed:
        if video.twin and video.twin != video.id:
            copies = units.get(("The same bytes are", video.twin), [])
            units["The same footage is", min(video.id, video.twin)] += [video, *copies]
    for video in placed:
        for key in video.people:
            units[f"The group {key} is", key].append(video)
    return units
