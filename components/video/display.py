"""A decoded frame as a player shows it: upright, with square pixels, in sRGB."""

from functools import cache, partial
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from reelgate.components.video.source import BACKDROP

PQ, HLG = 16, 18  # transfer functions, as ITU-T H.273 numbers them
BT709, UNSPECIFIED, YCGCO, BT2020 = 1, 2, 8, 9
STRIP = 256  # rows of HDR that are mapped at once
FULL_RANGE = 2
LUMA_WEIGHTS = {BT709: (0.2126, 0.0722)} | dict.fromkeys([UNSPECIFIED, 5, 6], (0.299, 0.114))  # of red and blue
BT2020_TO_709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
WHITE_NITS = 203  # diffuse white in HDR, by ITU-R BT.2408
KNEE = 0.4  # light above this share of white is compressed


class Display:
    def __init__(self, aspect: float) -> None:
        self.aspect = aspect
        self.matrix: np.ndarray | None = None
        self.reformatter = VideoReformatter()

    def notice(self, frame: av.VideoFrame) -> None:
        """Take the rotation and mirroring tag from the stream's first frame."""
        if self.matrix is None:
            tag: Any = frame.side_data.get("DISPLAYMATRIX")
            self.matrix = np.eye(2) if tag is None else np.frombuffer(bytes(tag), np.int32).reshape(3, 3)[:2, :2]

    def rgb(self, frame: av.VideoFrame) -> np.ndarray:
        transfer, primaries, matrix = frame.color_trc, frame.color_primaries, _matrix_of(frame)
        wide, clear = (
            transfer in (PQ, HLG) or primaries == BT2020,
            any(part.is_alpha for part in frame.format.components),
        )
        if frame.format.name == "yuv444p" and matrix in LUMA_WEIGHTS and self.aspect == 1 and not wide:
            return self._upright(_from_444(frame, _to_yuv(matrix)))
        # FFmpeg refuses tags that it has no conversion for, even where it is not asked to convert.
        frame.color_trc = frame.color_primaries = UNSPECIFIED
        frame.colorspace = UNSPECIFIED if frame.format.is_rgb or matrix == YCGCO else matrix
        size = round(frame.width * max(self.aspect, 1)), round(frame.height / min(self.aspect, 1))
        convert = partial(self.reformatter.reformat, frame, *size, src_color_range=frame.color_range, threads=1)
        if matrix == YCGCO and not frame.format.is_rgb and len(frame.planes) > 1:
            return self._upright(
                _from_444(convert(format="yuv444p", dst_color_range=frame.color_range), _to_yuv(matrix))
            )
        if wide:
            pixels = convert(format="rgb48le").to_ndarray()
            strips = np.array_split(pixels, len(pixels) // STRIP + 1)
            return self._upright(np.concatenate([_to_srgb(strip, transfer, primaries) for strip in strips]))
        if clear or frame.format.has_palette:
            return self._upright(_opaque(convert(format="rgba").to_ndarray()))
        return self._upright(convert(format="rgb24").to_ndarray())

    def _upright(self, pixels: np.ndarray) -> np.ndarray:
        assert self.matrix is not None
        (a, b), (c, d) = self.matrix.astype(float)  # a point (x, y) is shown at (ax + cy, bx + dy)
        if abs(b) > abs(a):
            pixels, a, d = cv2.transpose(pixels), c, b
        if a < 0 or d < 0:
            pixels = cv2.flip(pixels, -1 if a < 0 and d < 0 else int(a < 0))
        return pixels


def _matrix_of(frame: av.VideoFrame) -> int:
    """Players take untagged HD video as BT.709, where FFmpeg would take BT.601. The rarest tags get their nearest."""
    if frame.colorspace in (BT709, 4, 5, 6, 7, YCGCO, BT2020):
        return frame.colorspace
    if frame.colorspace in (10, 11, 14) or (frame.colorspace in (12, 13) and frame.color_primaries == BT2020):
        return BT2020
    return BT709 if min(frame.width, frame.height) >= 720 else UNSPECIFIED


def _to_yuv(matrix: int) -> np.ndarray:
    if matrix == YCGCO:
        return np.array([[1, 2, 1], [-1, 2, -1], [2, 0, -2]]) / 4
    red, blue = LUMA_WEIGHTS[matrix]
    luma = np.array([red, 1 - red - blue, blue])
    return np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])


def _opaque(pixels: np.ndarray) -> np.ndarray:
    colours, alpha = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), pixels[..., 3]
    if alpha.min() == 255:
        return colours
    share = alpha.astype(np.float32) / 255
    return cv2.blendLinear(colours, np.full_like(colours, BACKDROP), share, 1 - share)


def _from_444(frame: av.VideoFrame, to_yuv: np.ndarray) -> np.ndarray:
    """FFmpeg is ten times slower at this format, which much of FaceForensics++ has."""
    planes = [np.asarray(memoryview(p)).reshape(-1, p.line_size)[: p.height, : p.width] for p in frame.planes]
    black, spans = (0, [255, 255, 255]) if frame.color_range == FULL_RANGE else (16, [219, 224, 224])
    to_rgb = np.linalg.inv(to_yuv) * 255 / spans
    return cv2.transform(cv2.merge(planes), np.column_stack([to_rgb, -to_rgb @ [black, 128, 128]]))


def _to_srgb(pixels: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    light = _light_table(transfer)[pixels]
    if primaries == BT2020:
        light = cv2.transform(light, BT2020_TO_709)
    steps = np.clip(light * 8192, 0, 65535).astype(np.uint16)
    return _tone_table(transfer in (PQ, HLG))[steps]


@cache
def _light_table(transfer: int) -> np.ndarray:
    """Linear light for each 16-bit code, where 1 is diffuse white (ITU-R BT.2100)."""
    code = np.linspace(0, 1, 65536)
    if transfer == PQ:
        root = code ** (1 / 78.84375)
        nits = 10000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578)
    elif transfer == HLG:
        scene = np.where(code <= 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * scene**1.2
    else:
        nits = WHITE_NITS * code**2.4
    return (nits / WHITE_NITS).astype(np.float32)


@cache
def _tone_table(hdr: bool) -> np.ndarray:
    light = np.arange(65536) / 8192
    if hdr:
        above = np.maximum(light - KNEE, 0)
        light = np.minimum(light, KNEE) + above / (1 + above / (1 - KNEE))
    return np.round(255 * light.clip(0, 1) ** (1 / 2.4)).astype(np.uint8)
