"""Pictures as footage: one still, or a sequence of face crops."""

import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from reelgate.components.common.errors import UnreadableError
from reelgate.components.video.source import MAX_STILL_PIXELS, Source

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "TIFF")
SEQUENCE_MARK = b"reelgate sequence, format 1"
SEQUENCE_RATE = 30  # crops come without time stamps

# Our own limit applies, with a message of its own.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def is_still(path: Path) -> bool:
    try:
        Image.open(path, formats=FORMATS).close()
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False
    return True


def pack_sequence(pictures: Iterable[bytes], target: Path) -> None:
    """Store pictures, untouched, as one file. The same pictures always give the same bytes."""
    with zipfile.ZipFile(target, "w") as archive:
        archive.comment = SEQUENCE_MARK
        for number, picture in enumerate(pictures):
            archive.writestr(zipfile.ZipInfo(f"{number:08}"), picture)


class Still(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.times = np.zeros(1)
        self.codec, self.picture = _read(self, path)
        self.size = self.picture.shape[1], self.picture.shape[0]

    def frames(self, wanted: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        if 0 in wanted:
            yield 0, self.picture


class Sequence(Source):
    """What `pack_sequence` wrote."""

    cropped = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        refusal = self.refuse("it is an archive, not a video. Unpack it first.")
        try:
            with zipfile.ZipFile(path) as archive:
                members = archive.infolist()
                if archive.comment != SEQUENCE_MARK or not members or any(m.compress_type for m in members):
                    raise refusal
                self.codec, first = _read(self, archive.open(members[0]))
        except zipfile.BadZipFile:
            raise refusal from None
        self.times = np.arange(len(members)) / SEQUENCE_RATE
        self.size = first.shape[1], first.shape[0]

    def frames(self, wanted: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        with zipfile.ZipFile(self.path) as archive:
            members = archive.infolist()
            for number in sorted(set(wanted)):
                try:
                    yield number, _read(self, archive.open(members[number]))[1]
                except (UnreadableError, zipfile.BadZipFile):
                    self.notes = ["some frames are damaged"]


def _read(source: Source, file: Path | IO[bytes]) -> tuple[str, np.ndarray]:
    try:
        with Image.open(file, formats=FORMATS) as image:
            source.check_pixels(*image.size, MAX_STILL_PIXELS)
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I;16"):  # Pillow would clip these, not scale them
                upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            return str(image.format).lower(), np.asarray(upright.convert("RGB"))
    except Image.DecompressionBombError:
        limit = MAX_STILL_PIXELS // 10**6
        raise source.refuse(f"it is over the limit of {limit} megapixels. Scale it down.") from None
    except (OSError, ValueError, SyntaxError):
        raise source.refuse("the picture is damaged. Copy or export it again.") from None
