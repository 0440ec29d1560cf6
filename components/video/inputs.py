"""What a stream of a detector wants to see, and which frames that takes."""

from typing import Literal

import numpy as np
from pydantic import Field

from reelgate.components.common.strict import Strict
from reelgate.components.video.source import Source

MAX_WINDOWS = 32
MIN_WINDOWS = 6
WINDOW_SECONDS = 1.0


class Input(Strict):
    kind: Literal["rgb", "flow"]
    interval: int = Field(ge=1, le=300)  # frames between samples, and between the two frames of a flow
    samples: int = Field(ge=1, le=512)  # at most this many, spread over the whole video
    size: int = Field(ge=32, le=1024)
    margin: float = Field(ge=0.5, le=3)  # the crop's side over the face's longer side
    sharpen: float = Field(0, ge=0, le=5)
    blur: float = Field(0, ge=0, le=5)

    @property
    def reach(self) -> int:
        """How many frames a sample looks ahead."""
        return self.interval if self.kind == "flow" else 0


def windows(source: Source) -> list[range]:
    """The stretches of about a second that samples come from. Each begins with a search for faces.

    They cover a short video whole. In a long one they are spread evenly, and start on keyframes where that
    is possible, so that little else has to be decoded.
    """
    times = source.times
    number = min(max(round(times[-1] / WINDOW_SECONDS), MIN_WINDOWS), MAX_WINDOWS)
    starts = np.unique(np.searchsorted(times, np.linspace(0, times[-1], number, endpoint=False))).tolist()
    slots = [range(start, stop) for start, stop in zip(starts, [*starts[1:], len(times)], strict=True)]
    if times[-1] < 1.5 * MAX_WINDOWS * WINDOW_SECONDS:
        return slots
    chosen = []
    for slot in slots:
        keys = source.keyframes[(source.keyframes >= slot.start) & (source.keyframes < slot.stop)]
        keys = keys[times[keys] + WINDOW_SECONDS <= times[slot[-1]]]
        start = int(keys[len(keys) // 2]) if len(keys) else slot.start
        stop = int(np.searchsorted(times, times[start] + WINDOW_SECONDS))
        chosen.append(range(start, min(stop, slot.stop)))
    return chosen


def sample(spec: Input, stretches: list[range], frames: int) -> list[int]:
    """The frames at which this input takes a picture."""
    runs: list[range] = []
    for stretch in stretches:  # the interval is counted on through stretches that touch
        start = runs.pop().start if runs and runs[-1].stop == stretch.start else stretch.start
        runs.append(range(start, stretch.stop))
    usable = [frame for run in runs for frame in run[:: spec.interval] if frame + spec.reach < frames]
    picks = np.linspace(0, len(usable) - 1, min(spec.samples, len(usable))).astype(int)
    return [usable[pick] for pick in picks]
