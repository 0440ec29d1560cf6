"""Changes to a picture of RGB bytes, which keep its size."""

from collections.abc import Sequence
from fractions import Fraction

import av
import cv2
import numpy as np
from numpy.typing import ArrayLike

from reelgate.components.video.crop import filtered

LEVELS = np.linspace(0, 1, 256)[:, None, None]


def toned(picture: np.ndarray, gain: float = 1, offset: ArrayLike = 0, gamma: float = 1) -> np.ndarray:
    """`gain` is the contrast about mid-grey. `offset` is one number, or one for each channel."""
    return cv2.LUT(picture, tone_table(gain, offset, gamma))


def tone_table(gain: float, offset: ArrayLike, gamma: float) -> np.ndarray:
    levels = 255 * LEVELS**gamma
    return ((levels - 128) * gain + 128 + np.broadcast_to(offset, 3)).round().clip(0, 255).astype(np.uint8)


def recoloured(picture: np.ndarray, hue: float, saturation: float) -> np.ndarray:
    """`hue` is a turn in degrees about the grey axis, and `saturation` a factor on the distance from it."""
    turn = cv2.Rodrigues(np.full(3, np.radians(hue) / np.sqrt(3)))[0]
    return cv2.transform(picture, saturation * turn + (1 - saturation) / 3)


def rescaled(picture: np.ndarray, factor: float) -> np.ndarray:
    """Shrunk by a factor, and enlarged again."""
    size = picture.shape[1::-1]
    small = cv2.resize(picture, [max(1, round(side / factor)) for side in size], interpolation=cv2.INTER_AREA)
    return cv2.resize(small, size, interpolation=cv2.INTER_LINEAR)


def blurred(picture: np.ndarray, radius: float) -> np.ndarray:
    return filtered(picture, 0, radius)


def sharpened(picture: np.ndarray, strength: float) -> np.ndarray:
    return filtered(picture, strength, 0)


def recompressed(picture: np.ndarray, quality: int) -> np.ndarray:
    """Through JPEG."""
    _, data = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB))


def transcoded(pictures: Sequence[np.ndarray], quantiser: int) -> list[np.ndarray]:
    """Through H.264, each as a keyframe. Their sides must be even. They share a codec, which is slow to open."""
    encoder, decoder = av.VideoCodecContext.create("libx264", "w"), av.VideoCodecContext.create("h264", "r")
    assert isinstance(encoder, av.VideoCodecContext)
    assert isinstance(decoder, av.VideoCodecContext)
    encoder.height, encoder.width = pictures[0].shape[:2]
    encoder.options = {"qp": str(quantiser), "preset": "veryfast", "x264-params": "keyint=1"}
    encoder.pix_fmt, encoder.time_base, encoder.thread_count, decoder.thread_count = "yuv420p", Fraction(1, 25), 1, 1
    frames = [av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24") for picture in pictures]
    packets = [packet for frame in [*frames, None] for packet in encoder.encode(frame)]
    return [frame.to_ndarray(format="rgb24") for packet in [*packets, None] for frame in decoder.decode(packet)]
