"""One video's crops in a file: each distinct picture once, compressed without loss, for all the inputs that share it.

It is a safetensors file, so that a reader can take single pictures out. `pictures` holds the compressed bytes and
`offsets` where each picture begins. For each input, `NAME.rows` gives the picture of each row of its clip, and
`NAME.landmarks` that row's five landmarks if they are known.
"""

import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import atomic, digest
from reelgate.components.video.copies import stored_name
from reelgate.components.video.inputs import Input

FORMAT = "1"
NO_LANDMARKS = np.zeros((0, 5, 2), np.float32)


class Packed(NamedTuple):
    """One input's clip."""

    pictures: list[bytes]
    landmarks: np.ndarray = NO_LANDMARKS


@dataclass(frozen=True)
class Crops:
    """One input's pictures in a folder that has a file for each video."""

    folder: Path
    spec: Input
    fetch: Callable[["Crops", str], None] | None = None  # gets a file that is missing, when it is first read

    def file(self, content_id: str) -> Path:
        return self.folder / f"{stored_name(content_id)}.safetensors"

    def has(self, content_id: str) -> bool:
        """False for a file that is missing or cut short."""
        try:
            with safe_open(self.file(content_id), "np") as file:
                return f"{_name(self.spec)}.rows" in file.offset_keys()
        except (OSError, SafetensorError):
            return False

    def require(self, content_id: str) -> Path:
        if self.fetch and not self.has(content_id):
            self.fetch(self, content_id)
        return self.file(content_id)

    def read(self, content_id: str, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """(rows, size, size, 3) bytes."""
        with safe_open(path := self.require(content_id), "np") as file:
            numbers, offsets = file.get_tensor(f"{_name(self.spec)}.rows")[rows], file.get_tensor("offsets").tolist()
            pixels, stored = np.empty((len(numbers), *[self.spec.size] * 2, 3), np.uint8), file.get_slice("pictures")
            try:
                for picture, number in zip(pixels, numbers, strict=True):
                    _decompress(stored[offsets[number] : offsets[number + 1]], picture)
            except zlib.error:
                path.unlink(missing_ok=True)
                raise ReelgateError(f"{path} was damaged, and is deleted. Run the command again.") from None
        return pixels

    def count(self, content_id: str) -> int:
        return len(self._tensor(content_id, "rows"))

    def landmarks(self, content_id: str) -> np.ndarray:
        return self._tensor(content_id, "landmarks")

    def _tensor(self, content_id: str, part: str) -> np.ndarray:
        with safe_open(self.require(content_id), "np") as file:
            return file.get_tensor(f"{_name(self.spec)}.{part}")


def packed(pixels: Iterable[np.ndarray], landmarks: np.ndarray = NO_LANDMARKS) -> Packed:
    return Packed([_compress(picture) for picture in pixels], landmarks)


def add_crops(path: Path, clips: Mapping[Input, Packed]) -> None:
    _save(path, _load(path) | {_name(spec): clip for spec, clip in clips.items()})


def merge_crops(path: Path, other: Path) -> None:
    """Add the inputs that only the other file has."""
    _save(path, _load(other) | _load(path))


@cache
def _name(spec: Input) -> str:
    return digest(spec.model_dump())


def _load(path: Path) -> dict[str, Packed]:
    try:
        stored = load_file(path)
    except (FileNotFoundError, SafetensorError):
        return {}
    pictures = [part.tobytes() for part in np.split(stored["pictures"], stored["offsets"][1:-1])]
    names = [key.removesuffix(".rows") for key in stored if key.endswith(".rows")]
    return {name: Packed([pictures[n] for n in stored[f"{name}.rows"]], stored[f"{name}.landmarks"]) for name in names}


def _save(path: Path, clips: Mapping[str, Packed]) -> None:
    numbers: dict[bytes, int] = {}
    tensors = {}
    for name, clip in clips.items():
        tensors[f"{name}.rows"] = np.array(
            [numbers.setdefault(picture, len(numbers)) for picture in clip.pictures], int
        )
        tensors[f"{name}.landmarks"] = np.ascontiguousarray(clip.landmarks)
    tensors |= {"pictures": np.frombuffer(b"".join(numbers), np.uint8), "offsets": np.cumsum([0, *map(len, numbers)])}
    with atomic(path) as scratch:
        save_file(tensors, scratch, {"format": FORMAT})


def _compress(picture: np.ndarray) -> bytes:
    """Each channel's differences along both axes, Huffman-coded. It is smaller than PNG, and read twice as fast."""
    zero = np.uint8(0)
    differences = np.diff(np.diff(picture.transpose(2, 0, 1), axis=1, prepend=zero), axis=2, prepend=zero)
    coder = zlib.compressobj(1, strategy=zlib.Z_HUFFMAN_ONLY)
    return coder.compress(differences.tobytes()) + coder.flush()


def _decompress(data: np.ndarray, picture: np.ndarray) -> None:
    differences = np.frombuffer(zlib.decompress(data.data, bufsize=picture.size), np.uint8).reshape(
        3, *picture.shape[:2]
    )
    # Sums along both axes undo the differences, modulo 256.
    cv2.merge([cv2.integral(channel)[1:, 1:].astype(np.uint8) for channel in differences], picture)
