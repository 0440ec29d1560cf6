"""Measurements of each video's main face, for the audit."""

from collections.abc import Sequence

import cv2
import numpy as np
import pandas as pd

from reelgate.components.common.errors import UnreadableError
from reelgate.components.common.progress import track
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.video.boxes import sides
from reelgate.components.video.crop import grey
from reelgate.components.video.inputs import Input

# The audit has inputs of its own, so that what is set aside does not depend on the detector.
FACES = Input(kind="rgb", interval=10, samples=6, size=96, margin=1.0)
FLOW = Input(kind="flow", interval=10, samples=2, size=96, margin=1.0)
FRAME_COLUMNS = ["face_size", "sharpness", "brightness"]


def measure(videos: Sequence[Video], cache: ClipCache, inputs: Sequence[Input]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each sampled frame with the main face in it, and a row for each content."""
    cache.fill((video.id for video in videos if not video.problem), list(dict.fromkeys([FACES, FLOW, *inputs])))
    problems = {video.id: video.problem for video in videos}
    frames, contents = [], []
    for content_id, problem in track(problems.items(), "Measuring faces", len(problems)):
        found, broken = 0.0, 0
        try:
            if not problem:
                faces, flows = cache.clip(content_id, FACES), [FLOW, *(i for i in inputs if i.kind == "flow")]
                clips = cache.footage(content_id, flows, pictures=False).clips
                for row in np.flatnonzero(faces.faces == 0):
                    frames.append(
                        (content_id, float(sides(faces.boxes[row])), *_sharpness_and_brightness(faces.pixels[row]))
                    )
                found = len(set(faces.times)) / faces.sampled
                broken = sum(clip.broken for clip in clips.values())
        except UnreadableError as error:
            problem = error.cause
        contents.append((content_id, problem, found, broken))
    return (
        pd.DataFrame(frames, columns=["id", *FRAME_COLUMNS]).astype(dict.fromkeys(FRAME_COLUMNS, float)),
        pd.DataFrame(contents, columns=["id", "problem", "face_found", "broken_flow"]),
    )


def _sharpness_and_brightness(crop: np.ndarray) -> tuple[float, float]:
    """Sharpness is fine detail over coarse detail. The very finest is left out, since it is mostly noise."""
    picture = grey(np.asarray(crop)).astype(np.float32)
    fine, middle, coarse = (cv2.GaussianBlur(picture, (0, 0), radius) for radius in (1, 2, 4))
    return float((fine - middle).std() / max((middle - coarse).std(), 1e-3)), float(picture.mean())
