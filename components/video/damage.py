"""Footage as it would be after a rough journey: recompressed, shrunk, blurred or noisy."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import av
import cv2
import numpy as np

from reelgate.components.video.effects import blurred
from reelgate.components.video.source import Source


class Damage(NamedTuple):
    kind: str
    strength: float


# For each kind, what its strength is, and some from mild to harsh.
KINDS: dict[str, tuple[str, list[float]]] = {
    "h264": ("CRF", [28, 34, 40]),
    "downscale": ("times smaller", [1.5, 2, 4]),
    "blur": ("radius in pixels", [1, 2, 4]),
    "noise": ("grey levels", [4, 8, 16]),
}


class Damaged(Source):
    """Whole frames are changed, so the face finder meets the damage too."""

    def __init__(self, source: Source, damage: Damage) -> None:
        self.source, self.damage = source, damage
        self.path, self.notes, self.keyframes = source.path, source.notes, source.keyframes
        self.times, self.codec, self.size, self.cropped = source.times, source.codec, source.size, source.cropped
        self.sparse, self.shrunk = source.sparse, source.shrunk

    def frames(self, wanted: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        numbers = set(wanted)
        if self.damage.kind == "h264":
            return ((n, frame.to_ndarray(format="rgb24")) for n, frame in self._recompressed(numbers) if n in numbers)
        return ((number, self._changed(number, frame)) for number, frame in self.source.frames(numbers))

    def _changed(self, number: int, frame: np.ndarray) -> np.ndarray:
        kind, strength = self.damage
        if kind == "downscale":
            size = [max(1, round(side / strength)) for side in frame.shape[1::-1]]
            return cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
        if kind == "blur":
            return blurred(frame, strength)
        noise = np.random.default_rng(number).standard_normal(frame.shape, np.float32)
        return cv2.addWeighted(frame, 1, noise, strength, 0, dtype=cv2.CV_8U)

    def _recompressed(self, wanted: set[int]) -> Iterator[tuple[int, av.VideoFrame]]:
        """Every frame goes through the codec, since each is coded from its neighbours."""
        encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
        assert isinstance(encoder, av.VideoCodecContext)
        assert isinstance(decoder, av.VideoCodecContext)
        # With its macroblock tree on, x264 does not give the same bytes twice on every processor.
        encoder.options = {"crf": f"{self.damage.strength:g}", "preset": "veryfast", "mbtree": "0"}
        encoder.pix_fmt, encoder.thread_count, decoder.thread_count = "yuv420p", 1, 1
        encoder.framerate = Fraction(round(self.source.facts.frame_rate) or 25)
        encoder.time_base = 1 / encoder.framerate

        def packets() -> Iterator[av.Packet | None]:
            for number, pixels in self.source.frames(range(len(self.times))):
                if not encoder.is_open:  # the codec takes even sizes only
                    encoder.height, encoder.width = (side + side % 2 for side in pixels.shape[:2])
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
                frame.pts = number
                yield from encoder.encode(frame)
            yield from encoder.encode(None) if encoder.is_open else ()
            yield None

        last = max(wanted, default=0)
        for frame in (frame for packet in packets() for frame in decoder.decode(packet)):
            yield (number := frame.pts or 0), frame
            if number >= last:
                return
