"""The usual ways of doing things, which the benchmarks race against."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from facenet_pytorch import MTCNN

FRAMES = 32


@cache
def _detector() -> MTCNN:
    return MTCNN(thresholds=[0.7, 0.8, 0.8])


def usual_boxes(frame: np.ndarray) -> np.ndarray:
    """MTCNN on the whole frame at half size: rows of a box and its confidence."""
    boxes, confidences = _detector().detect(cv2.resize(frame, None, fx=0.5, fy=0.5))
    return np.zeros((0, 5)) if boxes is None else np.column_stack([2 * boxes, confidences]).astype(float)


def usual_faces(path: Path) -> dict[int, tuple[np.ndarray, list[np.ndarray]]]:
    """As the winning DFDC entry does it: boxes and crops for each of 32 evenly spaced frames, by frame number."""
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    total = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    wanted = set(np.linspace(0, total - 1, FRAMES).astype(int).tolist())
    found = {}
    for number in range(total):
        if capture.grab() and number in wanted:
            frame = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
            boxes = usual_boxes(frame)[:, :4]
            found[number] = boxes, [_crop(frame, box) for box in boxes]
    return found


def _crop(frame: np.ndarray, box: np.ndarray) -> np.ndarray:
    margin = (box[2:] - box[:2]) / 3
    left, top, right, bottom = np.concatenate([box[:2] - margin, box[2:] + margin]).clip(0).astype(int)
    return frame[top:bottom, left:right].copy()
