"""Decode only what the wanted frames of a video need, with PyAV."""

from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path

import av
import numpy as np
from av.video.stream import VideoStream

from reelgate.components.video.display import Display
from reelgate.components.video.interlacing import Numbered, deinterlaced
from reelgate.components.video.source import MAX_VIDEO_PIXELS, Source
from reelgate.components.video.streams import claimed_seconds, film_of

# Containers that hold their own pictures. The others can make FFmpeg open other files or addresses.
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,flv,asf,ogg,mxf,gif,h264,hevc,m4v,ivf,yuv4mpegpipe"
# In these a packet is one frame with its true time stamp, so frames can be listed without decoding.
INDEXED_CONTAINERS = {"mov", "matroska", "flv", "mpegts"}
INDEXED_CODECS = {"h264", "hevc", "mpeg4", "vp9", "av1", "prores", "mjpeg", "ffv1"}
SKIPPING_CODECS = {"h264", "hevc", "mpeg4"}  # can leave out frames that no other frame refers to
JUMP_SECONDS = 600  # a longer step between frames is a broken clock, not a pause
PROGRESSIVE = 1  # FFmpeg's field orders above this are interlaced
FORESEE_EVERY = 20_000  # packets


class Movie(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self.open() as stream:
            context = stream.codec_context
            self.codec, self.size = context.codec.canonical_name, (context.width, context.height)
            self.aspect = float(stream.sample_aspect_ratio or 1)
            self.check_pixels(
                context.width * max(self.aspect, 1), context.height / min(self.aspect, 1), MAX_VIDEO_PIXELS
            )
            self.tick = float(stream.time_base or 1)
            self.step = 1 / float(stream.guessed_rate or 25)
            self.interlaced, claimed = context.field_order > PROGRESSIVE, claimed_seconds(stream)
            self.indexed = self._list_packets(stream)
        self.times = self._times(self.stamps * self.tick if self.indexed else self._decoded_times())
        self.check_length(self.times[-1], len(self.times))
        if self.times[-1] + max(0.5, 2 * np.diff(self.times).max(initial=self.step)) < 0.95 * claimed:
            self.notes.append(f"the file ends early, at {self.times[-1]:.1f} s of {claimed:.1f} s")

    def frames(self, wanted: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        display = Display(self.aspect)
        decode = partial(self._decoded, display)
        frames = deinterlaced(decode, set(wanted), len(self.times)) if self.interlaced else decode(wanted)
        return ((number, display.rgb(frame)) for number, frame in frames)

    def _decoded(self, display: Display, wanted: Iterable[int]) -> Iterator[Numbered]:
        left = deque(sorted(set(wanted)))
        # Some streams mark frames as keys that decoding cannot start from. At the first frame that goes
        # missing, the rest are decoded from the very start, and any that are missing then are damaged.
        for jumping in (True, False) if self.indexed and len(self.key_packets) > 1 else (False,):
            with self.open() as stream:
                decoded = (
                    self._decode_some(stream, [*left], jumping) if self.indexed else enumerate(_decode_all(stream))
                )
                for number, frame in decoded if left else ():
                    display.notice(frame)
                    if number > left[0] and jumping:
                        break
                    while left and left[0] <= number:
                        if left.popleft() == number:
                            yield number, frame
                        else:
                            self._note_damage()
                    if not left:
                        return
        if left:
            self._note_damage()

    def _note_damage(self) -> None:
        self.notes = self.notes or ["some frames are damaged"]

    @contextmanager
    def open(self) -> Iterator[VideoStream]:
        options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
        try:
            # The prefix keeps a name like "http:a.mp4" from being read as an address.
            container = av.open(f"file:{self.path.absolute()}", options=options, metadata_errors="ignore")
        except av.FFmpegError:
            raise self.refuse(self._why_unopenable()) from None
        with container:
            if (stream := film_of(container)) is None:
                raise self.refuse("it has no video track. Give a file with pictures in it.")
            if stream.codec_context is None:
                raise self.refuse("FFmpeg has no decoder for its codec. Convert it to H.264.")
            stream.codec_context.thread_count = 1  # files run side by side instead
            stream.codec_context.options = {"max_pixels": str(MAX_VIDEO_PIXELS)}
            yield stream

    def _why_unopenable(self) -> str:
        with self.path.open("rb") as file:
            head = file.read(12)
        if head[4:] in (b"ftypheic", b"ftypheix", b"ftypmif1"):
            return "the picture is damaged. Copy or export it again."
        if head[4:8] == b"ftyp":
            return "its index is missing, as when a copy or a recording is cut off. Get the whole file."
        return "it is not a video or a picture in a known format. Convert it to MP4 or JPEG."

    def _list_packets(self, stream: VideoStream) -> bool:
        """Learn each frame's time stamp and packet. False if the packets cannot be trusted to tell."""
        trusted = stream.container.format.name.split(",")[0] in INDEXED_CONTAINERS
        trusted &= self.codec in INDEXED_CODECS
        trusted &= not (self.interlaced and stream.container.format.name == "mpegts")  # a packet may be one field
        stamps, keys, shown = array("q"), array("b"), array("b")
        for packet in _packets(stream):
            trusted &= packet.pts is not None
            stamps.append(packet.pts or 0)
            keys.append(packet.is_keyframe)
            shown.append(not packet.is_discard)
            if not len(stamps) % FORESEE_EVERY:
                self._foresee_length(stream, len(stamps), packet.pos or 0)
        self.packet_stamps = np.array(stamps)
        packets = np.flatnonzero(shown)
        self.packet_of = packets[np.argsort(self.packet_stamps[packets], kind="stable")]
        self.stamps = self.packet_stamps[self.packet_of]
        self.key_packets = np.flatnonzero(keys)
        in_order = (np.diff(self.stamps) > 0).all() and (np.diff(self.packet_stamps[self.key_packets]) > 0).all()
        if not (trusted and len(packets) and keys[0] and in_order):
            return False
        self.keyframes = np.flatnonzero(np.isin(self.packet_of, self.key_packets))
        return True

    def _foresee_length(self, stream: VideoStream, packets: int, position: int) -> None:
        """Refuse early where the header and the file's size agree that it is too long. Either alone can mislead."""
        by_header = (
            stream.frames
            or (claimed_seconds(stream) or (getattr(stream.container, "duration", 0) or 0) / av.time_base) / self.step
        )
        by_size = packets * self.path.stat().st_size / position if position > 0 else 0
        frames = max(packets, round(by_header) if by_size > by_header / 2 else 0)
        self.check_length(frames * min(self.step, 1 / 24), frames)

    def _decoded_times(self) -> np.ndarray:
        with self.open() as stream:
            times = np.array([np.nan if f.time is None else f.time for f in _decode_all(stream)])
            # AVI stamps frames in decoding order.
            return np.sort(times) if stream.container.format.name == "avi" else times

    def _times(self, stamps: np.ndarray) -> np.ndarray:
        """Seconds from the first frame, with one frame's length in place of a missing or senseless step."""
        if not len(stamps):
            raise self.refuse("none of its frames decodes. Copy or export it again.")
        self.start, steps = float(np.nan_to_num(stamps[0])), np.diff(stamps)
        steps[~((steps > 0) & (steps < JUMP_SECONDS))] = self.step
        return np.concatenate([[0.0], np.cumsum(steps)])

    def _decode_some(
        self, stream: VideoStream, numbers: list[int], jumping: bool
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        """Decode from the keyframe before each wanted frame, and no further than that frame."""
        stamps = self.stamps[numbers]
        keys = np.searchsorted(self.packet_stamps[self.key_packets], stamps, side="right") - 1
        needed = np.zeros(len(self.packet_stamps), bool)
        needed[0] = True  # the first frame may be the only one with the rotation tag
        for key, last in zip(self.key_packets[keys.clip(0) * jumping], self.packet_of[numbers], strict=True):
            needed[key : last + 1] = True
        wanted = set(self.packet_of[numbers].tolist())
        context = stream.codec_context
        for need, run in groupby(enumerate(_packets(stream)), key=lambda item: needed[item[0]]):
            if not need:
                deque(run, maxlen=0)
                continue
            for index, packet in run:
                if self.codec in SKIPPING_CODECS:
                    context.skip_frame = "DEFAULT" if index in wanted else "NONREF"
                yield from self._numbered(_decode(stream, packet))
            yield from self._numbered(_decode(stream, None))
            context.flush_buffers()

    def _numbered(self, frames: list[av.VideoFrame]) -> Iterator[tuple[int, av.VideoFrame]]:
        return ((int(np.searchsorted(self.stamps, frame.pts or 0)), frame) for frame in frames)


def _packets(stream: VideoStream) -> Iterator[av.Packet]:
    assert isinstance(stream.container, av.container.InputContainer)
    try:
        yield from (packet for packet in stream.container.demux(stream) if packet.size)
    except av.FFmpegError:
        return  # a file that breaks off is used as far as it goes


def _decode(stream: VideoStream, packet: av.Packet | None) -> list[av.VideoFrame]:
    try:
        frames = stream.codec_context.decode(packet)
    except av.FFmpegError:
        return []
    for frame in frames:
        frame.time_base = stream.time_base or frame.time_base  # the last frames come without one
    return frames


def _decode_all(stream: VideoStream) -> Iterator[av.VideoFrame]:
    for packet in _packets(stream):
        yield from _decode(stream, packet)
    yield from _decode(stream, None)
