"""Find the videos that are kept as frames. Names suggest them, and a look at a few pictures tells them from stills."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Literal, TypeVar

import numpy as np

from reelgate.components.common.errors import UnreadableError
from reelgate.components.common.parallel import in_threads
from reelgate.components.data.layouts.words import Clarity, class_named
from reelgate.components.data.near_duplicates import describe
from reelgate.components.video.fingerprint import thumbnail
from reelgate.components.video.stills import Still

Pictures = Literal["auto", "frames", "stills"]
Frames = tuple[tuple[int, Path], ...]  # each with its number, in order
Recordings = dict[Path, Frames]  # by their folder, or their folder and common name
Item = TypeVar("Item")

# Correlations of neighbouring pictures. Face crops a second apart have 0.4 to 0.95, and whole frames more. Photos of
# different people have under 0.3, or up to 0.75 from one studio, but then pictures from different series have as much.
SURELY, PERHAPS, CLEARLY_MORE = 0.8, 0.35, 0.2
LEAST, MANY = 3, 100  # pictures: fewer are stills, and more would be close together if they were frames
SERIES, PAIRS = 16, 3  # that are looked at, of each kind
COUNTER_WORD = re.compile(r"(?:^|[\W_])(?:frames?|img|image|face|out|f)?[\W_]*$", re.IGNORECASE)


def find_recordings(pictures: Iterable[Path], root: Path, told: Pictures = "auto") -> Recordings:
    """The counter is the last number in a name, or else the one before, as in FRAME_FACE.png."""
    found: Recordings = {}
    left = [] if told == "stills" else list(pictures)
    for from_end in (1, 2):
        kinds: dict[tuple[Path, bool], Recordings] = defaultdict(dict)
        for path, frames in _series(left, from_end, root).items():
            kinds[path.parent, len(frames) > MANY][path] = frames
        for (folder, long), series in kinds.items():
            if told == "frames" or folder.name.lower() == "frames" or _are_frames(list(series.values()), long):
                found |= series
        taken = {file for frames in found.values() for _, file in frames}
        left = [file for file in left if file not in taken]
    return found


def _series(pictures: Sequence[Path], from_end: int, root: Path) -> Recordings:
    folders: dict[Path, dict[str, list[tuple[int, Path]]]] = defaultdict(lambda: defaultdict(list))
    for file in pictures:
        if len(numbers := list(re.finditer(r"[0-9]+", file.stem))) >= from_end:
            counter = numbers[-from_end]
            before, after = COUNTER_WORD.sub("", file.stem[: counter.start()]), file.stem[counter.end() :].strip("_- .")
            name = "_".join(filter(None, [before, "" if re.fullmatch(r"\d", after) else after]))
            folders[file.parent][name].append((int(counter[0]), file))
    found: Recordings = {}
    for folder, named in folders.items():
        series = {name: tuple(sorted(frames)) for name, frames in named.items() if len(frames) > 1}
        holds_a_class = (label := class_named(folder.name)) and label.clarity < Clarity.AMONG_OTHERS
        own_folder = len(series) == 1 and folder != root and not holds_a_class
        found |= {folder if own_folder else folder / (name or "frames"): frames for name, frames in series.items()}
    return found


def _are_frames(series: Sequence[Frames], long: bool) -> bool:
    """All of a kind are judged together, so that a video with many cuts goes with the others."""
    if median(map(len, series)) < LEAST:
        return False
    chosen, vector = _spread(series, SERIES), cache(_vector)

    def correlation(pair: tuple[Path, Path]) -> float:
        return float(vector(pair[0]) @ vector(pair[1]))

    neighbours = [_spread(list(pairwise(file for _, file in frames)), PAIRS) for frames in chosen]
    within = median(in_threads(correlation, (pair for pairs in neighbours for pair in pairs)))
    if long or len(chosen) < 2 or not PERHAPS <= within < SURELY:
        return within >= SURELY
    strangers = [(first[0][0], second[-1][1]) for n, first in enumerate(neighbours) for second in neighbours[:n]]
    return within >= median(map(correlation, strangers)) + CLEARLY_MORE


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    return [items[place] for place in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


def _vector(file: Path) -> np.ndarray:
    try:
        picture = Still(file).picture if file.is_file() else None
    except UnreadableError:
        picture = None
    return describe(thumbnail(np.zeros((1, 1, 3), np.uint8) if picture is None else picture)[None, None])[0, 0]
