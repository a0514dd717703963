"""A textured scene, and what broken cameras make of it."""

from fractions import Fraction

import av
import numpy as np
from footage import aged
from PIL import Image, ImageDraw, ImageFilter, ImageFont

WIDTH, HEIGHT = 320, 240


def scene(seed=0):
    """Like a real one, it has detail at every scale."""
    rng = np.random.default_rng(seed)
    layers = (
        Image.fromarray(rng.integers(0, 256, (side, side, 3), np.uint8)).resize((WIDTH, HEIGHT), 0)
        for side in (3, 7, 18, 50)
    )
    return np.tensordot([0.4, 0.3, 0.2, 0.1], np.array(list(layers)), 1)


def noisy(pixels, spread):
    noise = np.random.default_rng(1).normal(0, spread, (HEIGHT, WIDTH, 1))
    return (pixels + noise).clip(0, 255).astype(np.uint8)


def blurred(pixels, radius):
    return np.asarray(Image.fromarray(noisy(pixels, 0)).filter(ImageFilter.GaussianBlur(radius)))


def captioned(pixels, text, place=(160, 120), size=22):
    picture = Image.fromarray(noisy(pixels, 0))
    ImageDraw.Draw(picture).text(place, text, "white", ImageFont.load_default(size), anchor="mm")
    return np.asarray(picture)


def plain(colour):
    return np.full((HEIGHT, WIDTH, 3), colour, float)


def with_vehicle(pixels, left, width=70):
    drawn = pixels.copy()
    drawn[100:170, max(left, 0) : max(left + width, 0)] = 250, 20, 20
    return drawn


def torn(pixels, rows=slice(0, 20)):
    mixed = pixels.copy()
    mixed[rows] = 255 - scene(99)[rows] / 2
    return mixed


def write_frames(path, frames, fps=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", Fraction(fps), {"g": "12", "preset": "veryfast"})
        stream.width, stream.height = WIDTH, HEIGHT
        for pixels in frames:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels.astype(np.uint8), "rgb24")))
        output.mux(stream.encode())
    return aged(path)
