"""Undo interlacing as players do, with FFmpeg's bwdif, which looks at the frames before and after."""

from collections.abc import Callable, Iterable, Iterator, Set
from itertools import chain

import av
from av.filter import Graph

Numbered = tuple[int, av.VideoFrame]


def deinterlaced(
    decode: Callable[[Iterable[int]], Iterator[Numbered]], wanted: Set[int], count: int
) -> Iterator[Numbered]:
    frames = decode({near for number in wanted for near in (number - 1, number, number + 1) if 0 <= near < count})
    window: dict[int, av.VideoFrame] = {}
    for item in chain(frames, [None]):
        middle = max(window, default=-1)
        window = {number: frame for number, frame in window.items() if number >= middle - 1} | dict(
            [item] if item else []
        )
        if middle in wanted:
            yield middle, _filtered(*(window.get(middle + step, window[middle]) for step in (-1, 0, 1)))


def _filtered(before: av.VideoFrame, frame: av.VideoFrame, after: av.VideoFrame) -> av.VideoFrame:
    if not frame.interlaced_frame:
        return frame
    graph, shape = Graph(), (frame.width, frame.height, frame.format.name)
    source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base)
    graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")).configure()
    for near in (before, frame, after):
        graph.vpush(near if (near.width, near.height, near.format.name) == shape else frame)
    graph.vpull()
    result = graph.vpull()
    for tag in ("colorspace", "color_range", "color_primaries", "color_trc"):
        setattr(result, tag, getattr(frame, tag))
    return result
