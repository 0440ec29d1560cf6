"""The manifest: a row for each video of each dataset."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reelgate.components.common.errors import ReelgateError, suggest
from reelgate.components.common.files import digest
from reelgate.components.common.tables import read_rows, write_rows

LABELS = ("real", "fake")
SPLITS = ("train", "val", "test")


@dataclass(frozen=True, slots=True)
class Video:
    dataset: str
    path: str  # where it came from
    id: str  # the hash of its bytes, and its name in the store
    label: str
    role: str = "train"
    layout: str = ""
    method: str = ""

    # What ties it to other videos
    keys: str = ""  # names, one to a line; videos that share one are a group
    donor: str = ""  # the key of the person whose face was put on it
    footage: str = ""  # shared by an original and its fakes
    part: str = ""  # a larger unit that is safer to split by, where there are enough of them
    given: str = ""  # the split that the user or the dataset's authors chose

    # Where the splitter put it
    group: str = ""
    split: str = ""  # empty if it is set aside
    aside: str = ""  # why it is set aside, as "kind: reason"
    twin: str = ""  # the id of the same footage in another split

    # What the file told
    stamp: str = ""  # the original's size and time of change, to skip it when it is added again
    problem: str = ""  # why it cannot be read
    codec: str = ""
    width: int = 0
    height: int = 0
    frames: int = 0
    seconds: float = 0.0
    frame_rate: float = 0.0
    bit_rate: float = 0.0

    corrected: str = ""  # the label that it came with, if that was corrected
    extra: str = ""  # the other columns of a user's manifest, as a JSON object
    periods: str = ""  # of a fake that is forged only in part: seconds, as in "2.000-3.500 7.000-8.000"

    @property
    def fake(self) -> bool:
        return self.label == "fake"

    @property
    def fake_periods(self) -> list[tuple[float, float]]:
        """Empty if its label holds throughout."""
        return [(float(start), float(end)) for start, end in (period.split("-") for period in self.periods.split())]

    @property
    def still(self) -> bool:
        return self.frames == 1

    @property
    def observation(self) -> str:
        """What counts once in an interval. A whole part stays in one split, but its recordings are independent."""
        return self.footage if self.footage and self.part in self.keys.splitlines() else self.group

    @property
    def people(self) -> list[str]:
        """The keys of its footage, and of the face that was put on it."""
        return [key for key in [*self.keys.splitlines(), self.donor] if key]

    @property
    def ties(self) -> list[str]:
        """Whatever shares one of these with this video belongs in its split."""
        return [self.id, *self.keys.splitlines()]


def read_manifest(path: Path) -> list[Video]:
    return read_rows(path, Video) if path.exists() else []


def write_manifest(path: Path, videos: Sequence[Video]) -> None:
    write_rows(path, Video, videos)


def of_dataset(videos: Sequence[Video], name: str) -> list[Video]:
    if chosen := [video for video in videos if video.dataset == name]:
        return chosen
    names = {video.dataset for video in videos}
    advice = suggest(name, names) if names else "Add one with 'reelgate data add NAME PATH'."
    raise ReelgateError(f"There is no dataset '{name}'. {advice}")


def contents_key(videos: Sequence[Video]) -> str:
    return digest(sorted({(video.id, video.label) for video in videos}))


def summary(videos: Sequence[Video]) -> dict[str, Any]:
    """Of one dataset."""
    sizes = Counter((video.split, video.label) for video in videos)
    return {
        "name": videos[0].dataset,
        "role": videos[0].role,
        "layout": ", ".join(sorted({video.layout for video in videos})),
        "videos": len(videos),
        **{label: sum(video.label == label for video in videos) for label in LABELS},
        "groups": len({video.group for video in videos if video.split}),
        "set_aside": sum(not video.split for video in videos),
        "splits": {split: {label: sizes[split, label] for label in LABELS} for split in SPLITS},
    }


def in_scope(videos: Sequence[Video], dataset: str | None = None) -> list[Video]:
    """One dataset, or else all that are trained on."""
    if dataset:
        return of_dataset(videos, dataset)
    if chosen := [video for video in videos if video.role == "train"]:
        return chosen
    raise ReelgateError("There is no data to train on. Add some with 'reelgate data add NAME PATH'.")


def require_labels(videos: Sequence[Video], labels: Sequence[str]) -> None:
    for label in set(labels) - {video.label for video in videos if not video.problem}:
        other = ", or let '--detector lora-tsf' make its own" if label == "fake" else ""
        raise ReelgateError(
            f"There are no {label} videos to train on. Add some with 'reelgate data add NAME PATH'{other}."
        )


def method_name(method: str, dataset: str) -> str:
    """The fakes that a dataset names no method for count as one method, known only there."""
    return method.lower() or f"unnamed in {dataset}"


def methods_in(videos: Sequence[Video]) -> list[str]:
    return sorted({method_name(video.method, video.dataset) for video in videos if video.fake})
