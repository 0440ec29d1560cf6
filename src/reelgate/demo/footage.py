"""Write the demo's clips as video files."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np

from reelgate.components.common.files import atomic
from reelgate.demo.drawing import RATE, Person, Scene

FRAMES = 24


def write_pair(folder: Path, number: int) -> None:
    """real/N.mp4, and fake/N.mp4: the same recording with a stranger's face. A number always gives the same pair."""
    if (folder / f"fake/{number:03}.mp4").exists():
        return
    random = np.random.default_rng(number)
    person, donor, scene = Person.random(random), Person.random(random), Scene(random)
    quality = int(random.integers(17, 25))  # varied, so that the bit rate does not give the label away
    write_video(folder / f"real/{number:03}.mp4", (scene.real(person, n) for n in range(FRAMES)), quality)
    write_video(folder / f"fake/{number:03}.mp4", (scene.fake(person, donor, n) for n in range(FRAMES)), quality)


def write_video(path: Path, frames: Iterable[np.ndarray], quality: int = 18) -> None:
    with atomic(path) as scratch, av.open(str(scratch), "w") as container:
        stream = container.add_stream(
            "libx264", RATE, {"crf": str(quality), "preset": "veryfast", "threads": "1", "mbtree": "0"}
        )
        assert isinstance(stream, av.VideoStream)
        for number, pixels in enumerate(frames):
            if not number:
                stream.height, stream.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
