from fractions import Fraction
from io import BytesIO

import av
import numpy as np
import pytest
from PIL import Image

from framesift.media.change import has_changed
from framesift.media.pictures import Converter
from framesift.media.video import Video

DARK, LIGHT, RED = (-35, -35, -35), (35, 35, 35), (70, -35, 0)  # red is as bright as the road


def outlines(size, noise, quality, vehicles):
    """A textured scene under sensor noise and H.264: eight empty frames, then one a vehicle."""
    rng, (width, height) = np.random.default_rng(0), size
    texture = Image.fromarray(rng.integers(70, 180, (height // 24, width // 24, 3), np.uint8))
    scene = np.asarray(texture.resize(size, Image.BICUBIC), np.int16)
    grain = rng.normal(0, noise, (height + 50, width + 50, 3)).round().astype(np.int16)
    with av.open(file := BytesIO(), "w", "mp4") as output:
        settings = {"preset": "veryfast", "crf": str(quality), "g": "5", "threads": "1"}
        stream = output.add_stream("libx264", 5, settings)
        stream.width, stream.height = size
        for vehicle in [None] * 8 + vehicles:
            top, left = rng.integers(50, size=2)
            pixels = scene + grain[top : top + height, left : left + width]
            if vehicle:
                (across, down), paint = vehicle
                y, x = rng.integers(height - down), rng.integers(width - across)
                pixels[y : y + down, x : x + across] += np.int16(paint)
            picture = av.VideoFrame.from_ndarray(pixels.clip(0, 255).astype(np.uint8), "rgb24")
            output.mux(stream.encode(picture))
        output.mux(stream.encode())
    converter = Converter()
    return [converter.outline(frame) for frame in Video(file).sample(Fraction(5))]


@pytest.mark.parametrize(
    ("size", "noise", "quality", "is_quiet"),
    [
        ((1280, 720), 3, 23, True),
        ((1920, 1080), 2, 23, True),
        ((320, 240), 2, 20, True),
        ((640, 360), 12, 23, False),
    ],
)
def test_a_distant_vehicle_is_a_change_and_noise_is_not(size, noise, quality, is_quiet):
    small = [((8, 5), paint) for paint in (DARK, LIGHT, RED)] * 3
    first, *others = outlines(size, noise, quality, [*small, ((48, 32), (7, 7, 7))])
    changed = [has_changed(first, other) for other in others]
    assert changed[7:] == [True] * 10
    assert not is_quiet or changed[:7] == [False] * 7


def test_another_size_is_a_change():
    assert has_changed(np.zeros((3, 20, 20), np.uint8), np.zeros((3, 10, 20), np.uint8))
