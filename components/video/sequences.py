"""A video that was kept as frames, packed untouched into one file so that it has one id."""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from reelgate.components.common.errors import UnreadableError
from reelgate.components.video.pictures import opened, shown
from reelgate.components.video.source import Source

# In the first each picture is a face crop, and follows the one before. In the second each has its frame's number.
CROPS, FRAMES = b"reelgate sequence, format 1", b"reelgate sequence, format 2"
RATE = 30  # frames come without time stamps
MOST_SAMPLES = 48  # so few are taken for samples of a video, even if they are numbered without gaps
LONGEST_STEP = 10 * RATE


def pack_sequence(pictures: Iterable[tuple[int, bytes]], target: Path, mark: bytes) -> None:
    """The same pictures always give the same bytes."""
    with zipfile.ZipFile(target, "w") as archive:
        archive.comment = mark
        for place, (number, picture) in enumerate(pictures):
            archive.writestr(zipfile.ZipInfo(f"{place:08}" + f"-{number}" * (mark == FRAMES)), picture)


class Sequence(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        refusal = self.refuse("it is an archive, not a video. Unpack it first.")
        try:
            with zipfile.ZipFile(path) as archive:
                members, self.cropped = archive.infolist(), archive.comment == CROPS
                if archive.comment not in (CROPS, FRAMES) or not members or any(m.compress_type for m in members):
                    raise refusal
                steps = np.diff([float(member.filename.rpartition("-")[2]) for member in members])
                self.codec, self.size = self._first(archive)
        except (zipfile.BadZipFile, ValueError):
            raise refusal from None
        self.sparse = not self.cropped and (len(members) <= MOST_SAMPLES or bool(np.median(steps) != 1))
        self.times = np.cumsum([0, *steps.clip(1, LONGEST_STEP)]) / RATE

    def frames(self, wanted: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        with zipfile.ZipFile(self.path) as archive:
            members = archive.infolist()
            for number in sorted(set(wanted)):
                if found := self._read(archive, members[number]):
                    # Crops that follow a face each have a size of their own.
                    fits = self.cropped or found[1].shape[1::-1] == self.size
                    yield number, found[1] if fits else cv2.resize(found[1], self.size, interpolation=cv2.INTER_CUBIC)

    def _first(self, archive: zipfile.ZipFile) -> tuple[str, tuple[int, int]]:
        if not (found := next(filter(None, (self._read(archive, member) for member in archive.infolist())), None)):
            raise self.refuse("none of its frames decodes. Copy or export them again.")
        return found[0], (found[1].shape[1], found[1].shape[0])

    def _read(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> tuple[str, np.ndarray] | None:
        try:
            with opened(self, archive.open(member)) as image:
                return str(image.format).lower(), shown(image)
        except (UnreadableError, zipfile.BadZipFile):
            self.notes = ["some frames are damaged"]
            return None
