"""What a container's header says of its streams."""

from av.container import InputContainer
from av.video.stream import VideoStream


def film_of(container: InputContainer) -> VideoStream | None:
    """The largest of the streams that last. A cover, a strip of thumbnails or a small preview may come first."""
    streams = [stream for stream in container.streams.video if not stream.disposition & stream.disposition.attached_pic]
    longest = max(map(claimed_seconds, streams), default=0)

    def rank(stream: VideoStream) -> tuple[int, ...]:
        if (context := stream.codec_context) is None:
            return (False,)
        lasts = stream.frames != 1 and claimed_seconds(stream) >= longest / 2
        return True, lasts, float(stream.average_rate or 25) >= 2, context.width * context.height

    return max(streams, key=rank, default=None)


def claimed_seconds(stream: VideoStream) -> float:
    tick = float(stream.time_base or 0)
    if stream.duration:
        return stream.duration * tick
    try:  # Matroska keeps a track's length in a tag
        hours, minutes, seconds = map(float, stream.metadata.get("DURATION", "").split(":"))
    except ValueError:
        return 0.0
    return 3600 * hours + 60 * minutes + seconds - (stream.start_time or 0) * tick
