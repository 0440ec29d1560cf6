"""Find faces with MTCNN's three networks.

The cascade around them is ours. It runs the whole image pyramid as one picture, cuts patches with OpenCV, and
offers the last stage alone, which follows a known face for a small part of the cost of a search.
"""

import cv2
import numpy as np

from reelgate.components.video.boxes import distinct, overlap, sides, squared
from reelgate.components.video.crop import cut, halved
from reelgate.components.video.mtcnn_networks import run

THRESHOLDS = (0.6, 0.7, 0.8)
PYRAMID_STEP = 0.709
CELL = 12  # the first network's field of view
GAP = 4  # between pyramid levels; it also lets a face that fills the frame be seen whole
MAX_CANDIDATES = 384
MAX_FACES = 12
STEADY = 0.7  # a box that overlaps its starting point this much needs no second look
NO_FACES = np.zeros((0, 5), np.float32)


def landmarks(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Five points in each 48-pixel picture of a face, as shares of its side, and whether it shows a face."""
    _, points, scores = run(2, patches)
    return points.reshape(-1, 2, 5).transpose(0, 2, 1), scores > 0.5


def search(frame: np.ndarray, smallest: float, known: np.ndarray = NO_FACES) -> np.ndarray:
    """The known faces and any others from about `smallest` pixels up, largest first: a box and its confidence."""
    small, shrink = frame, 1
    while smallest / shrink >= 3 * CELL and min(small.shape[:2]) > 1:
        small, shrink = halved(small), 2 * shrink
    boxes = _propose(small, smallest / shrink)
    # Most candidates are parts of a face, and those of a known one need no judging.
    faces = _judge(1, small, boxes[overlap(boxes * shrink, known, of_smaller=True).max(axis=1, initial=0) < 0.7])
    faces = faces[distinct(faces, faces[:, 4], 0.6)][: 4 * MAX_FACES]
    faces = _judge(2, frame, faces[:, :4] * shrink)
    faces = follow(frame, _largest(faces))
    return _largest(np.concatenate([known, faces[sides(faces) >= 0.8 * smallest]]))


def follow(frame: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Where faces that were near these boxes are now. Those that have gone are left out."""
    if not len(found := _judge(2, frame, faces[:, :4])):
        return NO_FACES
    steady = overlap(found, faces).max(axis=1, initial=0) >= STEADY
    if not steady.all():
        found = np.concatenate([found[steady], _judge(2, frame, found[~steady, :4])])
    return _largest(found)


def confirm(frame: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """The face that is in one of these boxes, if there is one."""
    return _largest(_judge(2, frame, guesses))[:1]


def _largest(faces: np.ndarray) -> np.ndarray:
    if len(faces) < 2:
        return faces
    faces = faces[distinct(faces, faces[:, 4], 0.6, of_smaller=True)]
    return faces[np.argsort(-sides(faces), kind="stable")][:MAX_FACES]


def _corrected(boxes: np.ndarray, corrections: np.ndarray) -> np.ndarray:
    return boxes + corrections * sides(boxes)[:, None]


def _judge(stage: int, frame: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Keep and correct the boxes in which the second or third network sees a face."""
    if not len(boxes):
        return NO_FACES
    squares = squared(boxes).round()
    corrections, *_, scores = run(stage, np.stack([cut(frame, square, 24 * stage) for square in squares]))
    faces = np.column_stack([_corrected(squares, corrections), scores]).astype(np.float32)
    return faces[scores > THRESHOLDS[stage]]


def _propose(frame: np.ndarray, smallest: float) -> np.ndarray:
    mosaic, levels = _pyramid(frame, CELL / smallest)
    if not levels:
        return NO_FACES[:, :4]
    (corrections,), (scores,) = run(0, mosaic[None])
    rows, columns = np.nonzero(scores > THRESHOLDS[0])
    best = np.argsort(-scores[rows, columns], kind="stable")[: 2 * MAX_CANDIDATES]
    rows, columns = rows[best], columns[best]
    corners = 2 * np.column_stack([columns, rows])  # the network's stride is 2
    boxes, kept = [], []
    for origin, size in levels:
        local = corners - origin
        inside = ((local >= -GAP) & (local + CELL <= size + GAP)).all(axis=1)
        scale = np.tile(np.array(frame.shape[1::-1]) / size, 2)
        boxes.append(np.column_stack([local, local + CELL])[inside] * scale)
        kept.append(np.flatnonzero(inside))
    cells, order = np.concatenate(boxes), np.concatenate(kept)
    rows, columns = rows[order], columns[order]
    keep = distinct(cells, scores[rows, columns], 0.55)[:MAX_CANDIDATES]
    return _corrected(cells, corrections[:, rows, columns].T)[keep]


def _pyramid(frame: np.ndarray, scale: float) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """Every level packed on shelves in one picture, and each level's corner and size in it."""
    levels: list[tuple[np.ndarray, np.ndarray]] = []
    x, y, bottom = GAP, GAP, 0
    width = int(frame.shape[1] * scale * (PYRAMID_STEP + PYRAMID_STEP**2)) + 4 * GAP
    while (size := np.round(np.array(frame.shape[1::-1]) * scale).astype(int)).min() >= CELL - GAP:
        if x + size[0] + GAP > width:
            x, y = GAP, bottom + GAP
        levels.append((np.array([x, y]), size))
        x, bottom, scale = x + size[0] + GAP, max(bottom, y + size[1]), scale * PYRAMID_STEP
    mosaic = np.full((bottom + GAP, width, 3), 128, np.uint8)
    for (x, y), size in levels:
        frame = cv2.resize(frame, size.tolist(), interpolation=cv2.INTER_AREA)
        mosaic[y : y + size[1], x : x + size[0]] = frame
    return mosaic, levels
