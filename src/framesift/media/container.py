"""Open a file's video stream with PyAV, and explain its failures."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from framesift.errors import SourceError

# FFmpeg shows text and single pictures as video too.
NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "image2", "ico"}
MOST_PIXELS = 8192 * 4608
TOO_LARGE = "past the limit of 8192 × 4608 pixels"


@contextmanager
def open_video(file: IO[bytes], threads: int = 1) -> Iterator[tuple[InputContainer, VideoStream]]:
    file.seek(0)
    try:
        # A playlist in disguise must not make FFmpeg open other files or URLs.
        options = {"protocol_whitelist": "none"}
        # Opening decodes a little. FFmpeg counts the pixels that pad a row too.
        limit = {"max_pixels": str(MOST_PIXELS + MOST_PIXELS // 32)}
        with av.open(
            file, "r", options=limit, container_options=options, metadata_errors="replace"
        ) as container:
            streams = [
                stream
                for stream in container.streams.video
                if not stream.disposition & Disposition.attached_pic
            ]
            kind = container.format.name
            if not streams or kind in NOT_VIDEO or kind.endswith("_pipe"):
                raise SourceError("it has no video stream")
            if (codec := streams[0].codec_context) is None:
                raise SourceError("FFmpeg has no decoder for its video codec")
            if codec.width * codec.height > MOST_PIXELS:
                raise SourceError(f"its frames are {TOO_LARGE}: scale it down")
            codec.options, codec.thread_count, codec.thread_type = dict(limit), threads, "AUTO"
            yield container, streams[0]
    except av.FFmpegError as error:
        raise SourceError(
            f"it is not a video, or is cut short or damaged (FFmpeg: {error.strerror})"
        ) from error


def packets(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet[VideoStream]]:
    """Yield the stream's codec packets that hold data."""
    return (packet for packet in container.demux(stream) if packet.size)


def decode(stream: VideoStream, packet: av.Packet[VideoStream] | None) -> list[av.VideoFrame]:
    """Return the frames that a codec packet completes, or with None the rest. Damage gives none."""
    try:
        return stream.codec_context.decode(packet)
    except av.FFmpegError:
        return []
