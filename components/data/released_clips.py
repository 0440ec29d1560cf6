"""Take over the clips that the first release extracted, for the files that are still read as it read them."""

from collections.abc import Iterable, Set
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from reelgate.components.common.cache_versions import cache_version
from reelgate.components.common.compute import one_thread
from reelgate.components.common.files import digest, read_cached
from reelgate.components.video.clips import Clip, Footage
from reelgate.components.video.decode import decoding
from reelgate.components.video.finder import Finder, is_squarish
from reelgate.components.video.inputs import Input
from reelgate.components.video.movie import Movie
from reelgate.components.video.picking import Picker
from reelgate.components.video.pictures import opened
from reelgate.components.video.source import Source
from reelgate.components.video.stills import Still

RELEASED_CODE = "8e7922d50c1fa601"  # that release named its folders by a digest of its source
SAME_AS_VERSION = {"clips": 1}  # delete this file when the version of clips is raised
# Colour tags as ITU-T H.273 numbers them: BT.709, none, and the two kinds of BT.601.
PLAIN_TAGS = {1, 2, 5, 6}
PLAIN_FORMATS = {f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (420, 422, 444)}


def released_folder(clips: Path, spec: Input) -> Path:
    return clips / digest(RELEASED_CODE, spec.model_dump())


def released_files(clips: Path, content_id: str, inputs: Iterable[Input]) -> list[Path]:
    return [released_folder(clips, spec) / f"{content_id}.{ending}" for spec in inputs for ending in ("json", "npy")]


def released_footage(clips: Path, video: Path, inputs: Iterable[Input]) -> Footage:
    """Of those inputs, the clips that are there and are what `read_clips` would give."""
    found, notes = {}, []
    for spec in inputs if cache_version("clips") == SAME_AS_VERSION else ():
        record, pixels = released_files(clips, video.name, [spec])
        with suppress(FileNotFoundError, EOFError, ValueError):  # missing or cut short
            if (facts := read_cached(record)) and "problem" not in facts:
                found[spec], notes = Clip.of(facts, np.load(pixels)), facts["notes"]
    face_times = {time for clip in found.values() for time in clip.times.tolist()}
    return Footage(found, notes) if found and _is_read_alike(video, face_times) else Footage({}, [])


@one_thread()
def _is_read_alike(path: Path, face_times: Set[float]) -> bool:
    """False wherever today's clips could differ. `face_times` are the moments at which that release found a face."""
    with decoding(path) as source:
        if not _is_plain(source):
            return False
        # A nearly square frame in which no face is found is tried as a tight crop, which that release did not do.
        searched = Picker(source).search_frames
        return face_times >= set(source.times[list(searched)].tolist()) or not _has_tight_crop(source, searched)


def _is_plain(source: Source) -> bool:
    if isinstance(source, Still):
        with opened(source, source.path) as image:
            return source.codec != "heif" and source.shrunk == 1 and not image.has_transparency_data
    if not isinstance(source, Movie) or source.interlaced:
        return False
    with source.open() as stream:
        context, container = stream.codec_context, stream.container
        return (
            isinstance(container, av.container.InputContainer)
            and container.format.name != "mpegts"
            and sum(not other.disposition & other.disposition.attached_pic for other in container.streams.video) == 1
            and context.pix_fmt in PLAIN_FORMATS
            and {context.colorspace, context.color_primaries, context.color_trc} <= PLAIN_TAGS
        )


def _has_tight_crop(source: Source, searched: Iterable[int]) -> bool:
    finder = Finder(set(searched), cropped=False)
    for number, frame in source.frames(searched):
        if not is_squarish(frame):
            return False
        finder.find(number, frame)
    return finder.found_tight_crop
