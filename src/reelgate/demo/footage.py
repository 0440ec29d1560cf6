"""Write the demo's clips as video files."""

from functools import partial
from pathlib import Path

import numpy as np

from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import say, track
from reelgate.components.video.drawing import Person, Scene, write_video

FRAMES, PAIRS = 24, 60


def draw(folder: Path) -> None:
    """A dataset in footage/, and one more pair in new/."""
    say(f"Draw {2 * PAIRS} clips", "bold")
    for _ in track(in_threads(partial(write_pair, folder / "footage"), range(PAIRS)), "Drawing", PAIRS):
        pass
    write_pair(folder / "new", PAIRS)


def write_pair(folder: Path, number: int) -> None:
    """real/N.mp4, and fake/N.mp4: the same recording with a stranger's face. A number always gives the same pair."""
    if (folder / f"fake/{number:03}.mp4").exists():
        return
    random = np.random.default_rng(number)
    person, donor, scene = Person.random(random), Person.random(random), Scene(random)
    quality = int(random.integers(17, 25))  # varied, so that the bit rate does not give the label away
    write_video(folder / f"real/{number:03}.mp4", (scene.real(person, n) for n in range(FRAMES)), quality)
    write_video(folder / f"fake/{number:03}.mp4", (scene.fake(person, donor, n) for n in range(FRAMES)), quality)
