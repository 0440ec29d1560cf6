"""Where the faces are in each frame that is read.

A frame's boxes depend only on that frame and on the searches before it, which the video alone fixes, and never on
which other frames were read. That is why a model sees the same pixels in a sweep over many inputs as in service.
"""

import cv2
import numpy as np

from reelgate.components.video import mtcnn
from reelgate.components.video.boxes import sides, squared
from reelgate.components.video.tracks import Sighting

SMALLEST_FACE = 40  # pixels
SMALLEST_SHARE = 1 / 14  # of the frame's shorter side, for the usual search
DIM, BRIGHT, MOST_GAIN = 128, 220, 6  # a frame whose highlights are dim is searched as if they were bright
THOROUGH_EVERY = 3  # searches; those between look only for faces that are not much smaller than the known ones
PEER = 0.5
CLOSER_LOOK = 0.5  # where that finds nobody, a second search goes down to this part of the size
SQUARISH, OVERFLOWS = 1.3, (1, 1.25, 1.55)  # a face crop's longer side over its shorter, and its face's over that


class Finder:
    def __init__(self, search_frames: set[int], cropped: bool) -> None:
        self.search_frames = search_frames
        self.cropped = cropped
        self.searches: list[list[Sighting]] = []
        self.known = mtcnn.NO_FACES
        self.found_tight_crop = False

    def find(self, number: int, frame: np.ndarray) -> list[Sighting]:
        """The faces in a frame. Frames must come in order."""
        sightings = [Sighting.of(number, frame, face) for face in self._faces(number, frame)]
        if number in self.search_frames:
            self.searches.append(sightings)
        return sightings

    def _faces(self, number: int, frame: np.ndarray) -> np.ndarray:
        frame = _lit(frame)
        faces = mtcnn.follow(frame, self.known)
        usual = max(SMALLEST_FACE, min(frame.shape[:2]) * SMALLEST_SHARE)
        if number in self.search_frames:
            quick = len(faces) and len(faces) == len(self.known) and len(self.searches) % THOROUGH_EVERY
            faces = mtcnn.search(frame, max(usual, PEER * sides(faces).min()) if quick else usual, faces)
            if not len(faces) and usual > SMALLEST_FACE:
                faces = mtcnn.search(frame, max(SMALLEST_FACE, usual * CLOSER_LOOK))
            if not len(faces):
                faces = _tight_crop(frame)
                self.found_tight_crop |= bool(len(faces))
            self.known = faces
        elif len(faces) < len(self.known) or sides(faces).max(initial=0) < usual:
            faces = mtcnn.search(frame, usual, faces)
        if self.cropped:
            return faces[:1] if len(faces) else np.array([[0, 0, *frame.shape[1::-1], 1]], np.float32)
        return faces


def is_squarish(frame: np.ndarray) -> bool:
    return max(frame.shape[:2]) <= SQUARISH * min(frame.shape[:2])


def _tight_crop(frame: np.ndarray) -> np.ndarray:
    """The face of a crop so tight that a search misses it, because the face is larger than the picture."""
    height, width = frame.shape[:2]
    if not is_squarish(frame) or min(height, width) < SMALLEST_FACE:
        return mtcnn.NO_FACES
    return mtcnn.confirm(frame, np.array([squared(np.array([0.0, 0, width, height]), over) for over in OVERFLOWS]))


def _lit(frame: np.ndarray) -> np.ndarray:
    """MTCNN misses faces in poor light, dark-skinned ones most. Crops are still cut from the frame as it is."""
    sparse = frame[:: len(frame) // 24 + 1, :: frame.shape[1] // 24 + 1]
    highlights = int(np.sort(sparse, axis=None)[int(0.99 * sparse.size)])
    return frame if highlights >= DIM else cv2.convertScaleAbs(frame, alpha=min(BRIGHT / (highlights + 1), MOST_GAIN))
