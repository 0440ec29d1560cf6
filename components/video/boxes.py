"""Arithmetic on boxes: rows of left, top, right and bottom, in pixels."""

import numpy as np


def sides(boxes: np.ndarray) -> np.ndarray:
    """Each box's longer side."""
    return np.maximum(boxes[..., 2] - boxes[..., 0], boxes[..., 3] - boxes[..., 1])


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:4]) / 2


def squared(boxes: np.ndarray, margin: float = 1.0) -> np.ndarray:
    """Squares on the same centres, `margin` times the longer side."""
    half = sides(boxes)[..., None] * margin / 2
    return np.concatenate([centres(boxes) - half, centres(boxes) + half], axis=-1)


def overlap(first: np.ndarray, second: np.ndarray, of_smaller: bool = False) -> np.ndarray:
    """Intersection over union (or over the smaller box) for every pair."""
    a, b = first.T[:4, :, None].copy(), second.T[:4, None].copy()  # NumPy is slow along a last axis of two
    width, height = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0)
    shared, area_a, area_b = width * height, (a[2] - a[0]) * (a[3] - a[1]), (b[2] - b[0]) * (b[3] - b[1])
    whole = np.minimum(area_a, area_b) if of_smaller else area_a + area_b - shared
    return shared / np.maximum(whole, 1e-6)


def distinct(boxes: np.ndarray, scores: np.ndarray, most_overlap: float, of_smaller: bool = False) -> np.ndarray:
    """Non-maximum suppression: the rows to keep, best first."""
    order = np.argsort(-scores, kind="stable")
    apart = overlap(boxes[order], boxes[order], of_smaller) <= most_overlap
    keep = np.ones(len(order), bool)
    for row in range(len(order)):
        if keep[row]:
            keep[row + 1 :] &= apart[row, row + 1 :]
    return order[keep]
