"""What every kind of footage offers, and the limits on what is taken."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reelgate.components.common.errors import UnreadableError

MAX_BYTES = 16 * 2**30
MAX_VIDEO_PIXELS = 8192 * 4352
MAX_STILL_PIXELS = 120_000_000
MAX_SECONDS = 4 * 3600
MAX_FRAMES = MAX_SECONDS * 120

VIDEO_SUFFIXES = frozenset(
    f".{ending}"
    for ending in "mp4 m4v mov mkv webm avi mpg mpeg ts mts m2ts 3gp 3g2 flv wmv ogv mxf gif".split()  # noqa: SIM905
)
STILL_SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".bmp", ".tif", ".tiff"})


@dataclass(frozen=True)
class Facts:
    """What the container tells without a look at the pictures."""

    codec: str
    width: int
    height: int
    frames: int
    seconds: float
    frame_rate: float
    bit_rate: float


class Source(ABC):
    """Numbered frames of one file, upright, with square pixels, in sRGB."""

    times: np.ndarray  # seconds from the first frame
    codec: str
    size: tuple[int, int]  # width and height as stored
    cropped = False  # each frame is known to be a face crop

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []  # damage that the reader of a result should know of
        self.keyframes = np.zeros(0, int)  # frames that are cheap to reach

    @abstractmethod
    def frames(self, wanted: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        """The wanted frames in order, as (number, RGB). Those that fail to decode are left out."""

    @property
    def facts(self) -> Facts:
        frames, span = len(self.times), float(self.times[-1])
        rate = (frames - 1) / span if span else 0.0
        seconds = frames / rate if rate else 0.0
        bits = 8 * self.path.stat().st_size
        return Facts(self.codec, *self.size, frames, seconds, rate, bits / (seconds or 1))

    def refuse(self, cause: str) -> UnreadableError:
        return UnreadableError(str(self.path), cause)

    def check_pixels(self, width: float, height: float, limit: int) -> None:
        if width * height > limit:
            raise self.refuse(
                f"{width:.0f}×{height:.0f} is over the limit of {limit // 10**6} megapixels. Scale it down."
            )

    def check_length(self, seconds: float, frames: int = 0) -> None:
        if seconds > MAX_SECONDS or frames > MAX_FRAMES:
            raise self.refuse(
                f"it is over the limit of {MAX_SECONDS // 3600} hours or {MAX_FRAMES:,} frames. Cut it into parts."
            )
