"""Cut and filter square patches of a frame."""

import cv2
import numpy as np


def cut(frame: np.ndarray, square: np.ndarray, size: int) -> np.ndarray:
    """The square at `size` pixels. Beyond the frame the edge repeats, so a face is never stretched."""
    height, width = frame.shape[:2]
    side = max(1, round(float(square[2] - square[0])))
    left = min(max(round(float(square[0])), 1 - side), width - 1)
    top = min(max(round(float(square[1])), 1 - side), height - 1)
    patch = frame[max(top, 0) : top + side, max(left, 0) : left + side]
    beyond = max(-top, 0), max(top + side - height, 0), max(-left, 0), max(left + side - width, 0)
    if any(beyond):
        patch = cv2.copyMakeBorder(patch, *beyond, cv2.BORDER_REPLICATE)
    while len(patch) >= 4 * size:  # OpenCV halves many times faster than it shrinks by other ratios
        patch = halved(patch)
    return resized(patch, size)


def resized(square: np.ndarray, size: int) -> np.ndarray:
    return cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA if len(square) > size else cv2.INTER_CUBIC)


def halved(picture: np.ndarray) -> np.ndarray:
    height, width = picture.shape[0] // 2, picture.shape[1] // 2
    return cv2.resize(picture[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def filtered(crop: np.ndarray, sharpen: float, blur: float) -> np.ndarray:
    """An unsharp mask of strength `sharpen`, then a Gaussian blur of `blur` pixels. Zero switches one off."""
    if sharpen:
        crop = cv2.addWeighted(crop, 1 + sharpen, cv2.GaussianBlur(crop, (0, 0), 1.0), -sharpen, 0)
    return cv2.GaussianBlur(crop, (0, 0), blur) if blur else crop


def grey(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
