"""Dense Lucas–Kanade optical flow, and its picture."""

import cv2
import numpy as np

LEVELS = 3  # a face moves several pixels in five frames; one level only follows about one
ROUNDS = 2  # solutions per level
WINDOW = 9
RIDGE = 2.0  # on the diagonal, in squared grey levels per pixel: flat skin gives no flow instead of noise
FULL_SCALE = 1 / 16  # the motion that saturates the picture, as a share of the crop's side


def lucas_kanade(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How far each pixel of one grey picture has moved in the next: (height, width, [x, y])."""
    pyramid = [(first.astype(np.float32), second.astype(np.float32))]
    for _ in range(LEVELS - 1):
        pyramid.append((cv2.pyrDown(pyramid[-1][0]), cv2.pyrDown(pyramid[-1][1])))  # type: ignore[arg-type]
    flow: np.ndarray = np.zeros((*pyramid[-1][0].shape, 2), np.float32)
    for before, after in reversed(pyramid):
        if flow.shape[:2] != before.shape:
            flow = 2 * cv2.resize(flow, before.shape[::-1])
        flow = _refine(before, after, flow)
    return flow


def _refine(before: np.ndarray, after: np.ndarray, flow: np.ndarray) -> np.ndarray:
    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (WINDOW, WINDOW))

    ix = cv2.Sobel(before, cv2.CV_32F, 1, 0, scale=1 / 8)
    iy = cv2.Sobel(before, cv2.CV_32F, 0, 1, scale=1 / 8)
    xx, xy, yy = mean(ix * ix) + RIDGE, mean(ix * iy), mean(iy * iy) + RIDGE
    determinant = xx * yy - xy * xy
    rows, columns = np.indices(before.shape, np.float32)
    vx, vy = flow[..., 0], flow[..., 1]
    for _ in range(ROUNDS):
        vx, vy = mean(vx), mean(vy)  # the equations assume one motion per window
        warped = cv2.remap(after, columns + vx, rows + vy, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        it = warped - before
        xt, yt = mean(ix * it), mean(iy * it)
        vx = vx + (xy * yt - yy * xt) / determinant
        vy = vy + (xy * xt - xx * yt) / determinant
    return np.stack([vx, vy], axis=-1)


def flow_picture(flow: np.ndarray) -> np.ndarray:
    """Red is motion to the right and green is motion down, both from mid-grey; blue is speed, from black."""
    x, y = np.moveaxis(flow / (FULL_SCALE * len(flow)), -1, 0)
    picture = np.stack([128 + 127 * x, 128 + 127 * y, 255 * np.sqrt(x * x + y * y)], axis=-1)
    return picture.round().clip(0, 255).astype(np.uint8)
