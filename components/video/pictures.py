"""Picture files as a viewer shows them, through Pillow."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageFile, ImageOps
from PIL.ExifTags import Base as Exif
from pillow_heif import register_heif_opener

from reelgate.components.video.source import BACKDROP, MAX_PIXELS, MAX_STILL_PIXELS, MAX_VIDEO_PIXELS, Source

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "TIFF")
STRIP = 256  # rows that are converted at once, so that a huge picture is in memory only once

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False, decode_threads=1)


def _open(file: Path | IO[bytes]) -> ImageFile.ImageFile:
    with _no_size_warning():
        return Image.open(file, formats=FORMATS)


def _no_size_warning() -> warnings.catch_warnings:
    """Our own limit applies, with a message of its own."""
    return warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning)


def picture_kind(path: Path) -> str | None:
    """still, animation, or None for a file that is no picture. Further pages and views do not make an animation."""
    try:
        with _open(path) as image:
            moving = image.format in ("PNG", "WEBP", "AVIF") and getattr(image, "is_animated", False)
            return "animation" if moving else "still"
    except Image.DecompressionBombError:
        return "still"
    except (OSError, ValueError):
        return None


@contextmanager
def opened(source: Source, file: Path | IO[bytes]) -> Iterator[ImageFile.ImageFile]:
    try:
        with _open(file) as image:
            source.check_pixels(*image.size, MAX_STILL_PIXELS if image.format in ("JPEG", "MPO", "PNG") else MAX_PIXELS)
            yield image
    except Image.DecompressionBombError:
        raise source.refuse(f"it is over the limit of {MAX_STILL_PIXELS // 10**6} megapixels. Scale it down.") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        raise source.refuse("the picture is damaged. Copy or export it again.") from None


def shrinkage(image: Image.Image) -> int:
    """A picture larger than any video frame is looked at in half its size."""
    return 2 if image.width * image.height > MAX_VIDEO_PIXELS else 1


def shown(image: Image.Image) -> np.ndarray:
    if shrinkage(image) > 1:
        image.draft(None, (image.width // 2, image.height // 2))  # a JPEG can be decoded at that size
    with _no_size_warning():
        image.load()
    shrink = shrinkage(image)
    whole = Image.new("RGB", (-(-image.width // shrink), -(-image.height // shrink)))
    for top in range(0, image.height, STRIP):
        strip = image.crop((0, top, image.width, min(top + STRIP, image.height)))
        whole.paste(_opaque(strip).reduce(shrink), (0, top // shrink))
    whole.getexif()[Exif.Orientation] = image.getexif().get(Exif.Orientation, 1)
    ImageOps.exif_transpose(whole, in_place=True)
    return np.asarray(whole)


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # Pillow would clip these, not scale them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, (*[BACKDROP] * 3, 255)), image.convert("RGBA"))
    return image.convert("RGB")
