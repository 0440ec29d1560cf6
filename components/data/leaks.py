"""Name the footage and the people that are on two sides of the split."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from reelgate.components.data.findings import Finding
from reelgate.components.data.manifest import SPLITS, Video


def units(videos: Sequence[Video]) -> dict[tuple[str, str], list[Video]]:
    """Everything that has to stay on one side, by what it is and its name, with its videos."""
    placed = [video for video in videos if video.split]
    found: dict[tuple[str, str], list[Video]] = defaultdict(list)
    for video in placed:
        found["bytes", video.id].append(video)
    for video in placed:
        if video.twin and video.twin != video.id:
            found["footage", min(video.id, video.twin)] += [video, *found.get(("bytes", video.twin), [])]
    for video in placed:
        for key in filter(None, [*video.keys.splitlines(), video.donor]):
            found["group", key].append(video)
    return found


def describe(leaking: Iterable[tuple[tuple[str, str], list[Video]]]) -> list[Finding]:
    """A finding for each unit on two sides, unless the same files were named for a closer tie already."""
    findings, named = [], set[str]()
    for (kind, name), videos in leaking:
        files = list(dict.fromkeys(video.path for video in videos))
        if named.issuperset(files):
            continue
        named.update(files)
        examples = [next((f"{v.path} ({side})" for v in videos if v.split == side), "") for side in SPLITS]
        what = {
            "bytes": "The same bytes are",
            "footage": "The same footage is",
            "group": f"The group {name} is",
        }
        message = f"{what[kind]} on two sides: {', '.join(filter(None, examples))}."
        findings.append(Finding("leak", message, blocking=True, files=files))
    return findings
