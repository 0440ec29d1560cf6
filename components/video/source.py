"""What every kind of footage offers, and the limits on what is taken."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reelgate.components.common.errors import UnreadableError

MAX_BYTES = 16 * 2**30
MAX_VIDEO_PIXELS = 8192 * 4352
# Chosen so that no picture takes more than about a gigabyte to decode.
MAX_STILL_PIXELS = 120_000_000  # JPEG and PNG
MAX_PIXELS = 52_000_000  # other stills, whose decoders hold several copies
MAX_ANIMATION_PIXELS = 4096 * 4096
MAX_SECONDS = 4 * 3600
MAX_FRAMES = MAX_SECONDS * 120
BACKDROP = 128  # the grey that shows through what is transparent

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".f4v", ".mkv", ".webm", ".avi", ".divx", ".flv", ".wmv", ".asf"}
    | {".mpg", ".mpeg", ".m2v", ".vob", ".ts", ".mts", ".m2ts", ".ogv", ".mxf", ".gif", ".apng", ".y4m", ".ivf"}
    | {".h264", ".264", ".h265", ".265", ".hevc"}
)
STILL_SUFFIXES = frozenset(
    {
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".mpo",
        ".png",
        ".webp",
        ".avif",
        ".heic",
        ".heif",
        ".hif",
        ".bmp",
        ".tif",
        ".tiff",
    }
)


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
    start = 0.0  # the time stamp of its first frame, from which `times` count
    sparse = False  # its frames are samples of a video, with no motion to be seen between them
    shrunk = 1  # its frames are given this many times smaller than they are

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
