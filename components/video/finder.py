"""Where the faces are in each frame that is read.

A frame's boxes depend only on that frame and on the search that opens its window, never on which other frames
were read. That is why a model sees the same pixels in a sweep over many inputs as it does alone in service.
"""

import numpy as np

from reelgate.components.video import mtcnn
from reelgate.components.video.boxes import sides
from reelgate.components.video.tracks import Sighting

SMALLEST_FACE = 40  # pixels
SMALLEST_SHARE = 1 / 14  # of the frame's shorter side, for the usual search
CLOSER_LOOK = 0.5  # where that finds nobody, a second search goes down to this part of the size


class Finder:
    def __init__(self, search_frames: set[int], cropped: bool) -> None:
        self.search_frames = search_frames
        self.cropped = cropped
        self.searches: list[list[Sighting]] = []
        self.known = mtcnn.NO_FACES

    def find(self, number: int, frame: np.ndarray) -> list[Sighting]:
        """The faces in a frame. Frames must come in order."""
        sightings = [Sighting.of(number, frame, face) for face in self._faces(number, frame)]
        if number in self.search_frames:
            self.searches.append(sightings)
        return sightings

    def _faces(self, number: int, frame: np.ndarray) -> np.ndarray:
        if number in self.search_frames:
            self.known = self._search(frame, look_closer=True)
            return self.known
        faces = mtcnn.follow(frame, self.known)
        return faces if len(faces) >= max(len(self.known), 1) else self._search(frame, look_closer=False)

    def _search(self, frame: np.ndarray, look_closer: bool) -> np.ndarray:
        height, width = frame.shape[:2]
        smallest = max(SMALLEST_FACE, min(height, width) * SMALLEST_SHARE)
        faces = mtcnn.search(frame, smallest)
        if look_closer and not len(faces) and smallest > SMALLEST_FACE:
            smallest = max(SMALLEST_FACE, smallest * CLOSER_LOOK)
            faces = mtcnn.search(frame, smallest)
        faces = faces[sides(faces) >= 0.8 * smallest]
        if self.cropped:
            return faces[:1] if len(faces) else np.array([[0, 0, width, height, 1]], np.float32)
        return faces
