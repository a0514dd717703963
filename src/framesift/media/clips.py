"""A stretch of video as an MP4 of its own: upright, and starting on the very frame asked for."""

from fractions import Fraction
from io import BytesIO

import av
from more_itertools import peekable

from framesift.media.pictures import Converter
from framesift.media.video import Frame

TICK = Fraction(1, 90_000)
# One thread gives the same bytes each time, on which a budget in bytes relies.
ENCODING = {"preset": "veryfast", "crf": "20", "threads": "1"}


def clip(frames: "peekable[Frame]", end: float) -> bytes:
    """Encode the frames before `end` seconds, and leave the rest unread."""
    converter, first = Converter(), frames.peek()
    with av.open(buffer := BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("libx264", first.rate, ENCODING)
        height, width = converter.full_size(first).shape[:2]
        stream.width, stream.height = width + width % 2, height + height % 2
        stream.codec_context.time_base = TICK
        while frames and (frames.peek() is first or frames.peek().time < end - 1e-6):
            frame = next(frames)
            picture = av.VideoFrame.from_ndarray(converter.full_size(frame).copy(), "rgb24")
            picture.pts, picture.time_base = round((frame.time - first.time) / TICK), TICK
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return buffer.getvalue()
