"""Some frames of a file, for a browser that cannot play it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from reelgate.components.common.figures import picture_address
from reelgate.components.video.decode import decoding

FRAMES, SIDE = 40, 640


def preview(path: Path, moments: Sequence[float] = ()) -> dict[str, Any]:
    """Spread over its length, and at these moments. `size` is in the pixels that boxes are given in."""
    with decoding(path) as source:
        times, size, frames = source.times, [0, 0], []
        wanted = np.searchsorted(times, [*np.linspace(0, times[-1], FRAMES), *moments[:FRAMES]]).clip(0, len(times) - 1)
        for number, frame in source.frames(wanted.tolist()):
            size, scale = [source.shrunk * side for side in frame.shape[1::-1]], min(1, SIDE / max(frame.shape))
            small = cv2.resize(
                frame, [max(1, round(scale * side)) for side in frame.shape[1::-1]], interpolation=cv2.INTER_AREA
            )
            frames.append((float(times[number]), picture_address(small)))
    return {"size": size, "frames": frames}
