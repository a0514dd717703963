"""Small real videos. Each frame has its number drawn in it, and a background of its own scene."""

import os
import time
from fractions import Fraction
from io import BytesIO

import av
import numpy as np
from PIL import Image

BITS = 12
WIDTH, HEIGHT = 192, 96
X265 = "log-level=none:pools=none:frame-threads=1"
# Each, written for 14 seconds, shows frame 10 n at n seconds.
KINDS = {
    "clean.mp4": {},
    "variable-rate.mp4": {"numbers": [*range(60), *range(60, 140, 5)]},
    "rotated.mp4": {"sideways": True},
    "late-start.ts": {"clock": 5000},
    "raw.h264": {},
    "ten-bit.mkv": {"codec": "libx265", "pixels": "yuv420p10le"},
    "layers.mp4": {
        "codec": "libx265",
        "encoding": {"bf": "3", "g": "33", "x265-params": f"{X265}:temporal-layers=3"},
    },
    "open-gop.mp4": {"encoding": {"x264-params": "open-gop=1:b-adapt=0", "bf": "3", "g": "11"}},
    "refresh.mkv": {"encoding": {"x264-params": "intra-refresh=1", "bf": "0"}},
    "fragments.mp4": {"options": {"movflags": "frag_keyframe+empty_moov"}},
    "Kreuzung Süd [cam 2] 08.00.00.DAV": {"container": "mpegts"},
    "broadcast.ts": {"codec": "mpeg2video"},
    "b-frames.avi": {},
    "old.avi": {"codec": "mpeg4"},
    "pictures.avi": {"codec": "mjpeg", "pixels": "yuvj420p", "encoding": {"bf": "0"}},
    "web.flv": {},
    "web.webm": {"codec": "libvpx-vp9", "encoding": {"cpu-used": "8", "deadline": "realtime"}},
}


def picture(number, scene=0):
    coarse = np.random.default_rng(scene).integers(0, 255, (4, BITS, 3), np.uint8)
    coarse[0] = 255 * (number >> np.arange(BITS) & 1)[:, None]
    return coarse.repeat(HEIGHT // 4, axis=0).repeat(WIDTH // BITS, axis=1)


def number_in(pixels):
    if isinstance(pixels, bytes):
        pixels = np.asarray(Image.open(BytesIO(pixels)))
    height, width = pixels.shape[:2]
    marks = pixels[height // 8, ((np.arange(BITS) + 0.5) * width / BITS).astype(int), 1] > 127
    return int(marks @ 2 ** np.arange(BITS))


def write_video(
    path,
    seconds=6,
    fps=10,
    scene=0,
    *,
    numbers=None,
    codec="libx264",
    pixels="yuv420p",
    container=None,
    options=None,
    clock=0,
    scale=1,
    sideways=False,
    pixel_aspect=None,
    encoding=None,
):
    """Frame n is shown at clock + n / fps."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container, container_options=options) as output:
        settings = {"g": "12", "bf": "2", "threads": "1", "x265-params": X265}
        stream = output.add_stream(codec, Fraction(fps), settings | (encoding or {}))
        size = int(WIDTH * scale), int(HEIGHT * scale)
        stream.width, stream.height = size[::-1] if sideways else size
        stream.pix_fmt = pixels
        if sideways:
            stream.set_display_rotation(90)
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        for number in range(round(seconds * fps)) if numbers is None else numbers:
            drawn = np.rot90(picture(number, scene), -1 if sideways else 0)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(drawn), "rgb24")
            frame.pts, frame.time_base = number + round(clock * fps), 1 / Fraction(fps)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return aged(path)


def aged(path):
    """Make a file look finished, so that ingest does not wait for it."""
    os.utime(path, (time.time() - 60,) * 2)
    return path
