"""The eyes, nose and mouth corners of a face, and crops that are upright by them."""

from collections.abc import Iterable

import cv2
import numpy as np

from reelgate.components.common.compute import one_thread
from reelgate.components.video import mtcnn
from reelgate.components.video.boxes import sides, squared
from reelgate.components.video.crop import cut

# Where they usually are, from the centre of the face's box and in units of its longer side.
USUAL = np.array([[-0.17, -0.11], [0.17, -0.11], [0, 0.07], [-0.14, 0.26], [0.14, 0.26]], np.float32)


def landmarks(pictures: Iterable[np.ndarray], box: np.ndarray) -> np.ndarray:
    """Five points in pixels for each picture: the eyes, the nose and the corners of the mouth, left before right."""
    square = squared(box).round()
    points, found = mtcnn.landmarks(np.stack([cut(picture, square, 48) for picture in pictures]))
    return square[:2] + sides(square) * np.where(found[:, None, None], points, USUAL + 0.5)


@one_thread()
def crop_landmarks(crops: np.ndarray, margin: float) -> np.ndarray:
    """(crops, 5, 2), for crops that were cut with this margin around their faces."""
    if not len(crops):
        return np.zeros((0, 5, 2), np.float32)
    return landmarks(crops, crops.shape[1] / 2 * (1 + np.array([-1, -1, 1, 1]) / margin)).astype(np.float32)


def aligned(frame: np.ndarray, box: np.ndarray, margin: float, size: int) -> np.ndarray:
    """A crop with the eyes level, and the eyes and the mouth in their usual place."""
    (points,) = landmarks([frame], box)
    across, down = points[1] - points[0], points[3:].mean(axis=0) - points[:2].mean(axis=0)
    # In a profile the eyes are too close together to give the angle alone.
    angle = np.degrees(np.arctan2(across[1] - down[0], across[0] + down[1]))
    outer = [0, 1, 3, 4]  # the nose swings furthest when the head turns
    anchor, face = points[outer].mean(axis=0), float(sides(box))
    side = max(1, round(margin * face))
    turn = cv2.getRotationMatrix2D(anchor.tolist(), float(angle), 1)
    turn[:, 2] += side / 2 + face * USUAL[outer].mean(axis=0) - anchor
    patch = cv2.warpAffine(frame, turn, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return cut(patch, np.array([0, 0, side, side]), size)
