"""Frames as a video player shows them: upright, with square pixels."""

from fractions import Fraction
from io import BytesIO
from math import prod

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from framesift.media.video import Frame

Crop = tuple[float, float, float, float]  # left, top, width, height, as shares of the upright frame

JPEG_QUALITY = 95
SIZE_EXPONENT = 0.75  # a larger picture of the same scene has less detail in each pixel
SMALL_FRAME = 640 * 360  # pixels


class Converter:
    """Keeps FFmpeg's scalers between frames, since setting one up costs more than using it."""

    def __init__(self) -> None:
        self._square, self._full, self._outline = (VideoReformatter() for _ in range(3))

    def square(self, frame: Frame, side: int, crop: Crop | None = None) -> np.ndarray:
        """Return the frame or its crop squeezed to side × side × RGB, so that no edge is lost."""
        if crop:
            frame = as_frame(_cropped(self.full_size(frame), crop))
        return _upright(self._square, frame, side, side, "rgb24", "AREA")

    def full_size(self, frame: Frame) -> np.ndarray:
        return _upright(self._full, frame, _width(frame), frame.picture.height, "rgb24", "BICUBIC")

    def outline(self, frame: Frame, crop: Crop | None = None) -> np.ndarray:
        """Return Y, U and V, averaged in cells of 4 × 4 pixels, or of 2 × 2 in a small frame."""
        width, height = frame.picture.width, frame.picture.height
        cell = 2 if width * height < SMALL_FRAME else 4
        size = max(1, width // cell), max(1, height // cell)
        cells = _upright(self._outline, frame, *size, "yuv444p", "AREA")
        return np.moveaxis(_cropped(cells, crop) if crop else cells, 2, 0)

    def jpeg(self, frame: Frame) -> bytes:
        return _jpeg(self.full_size(frame))


def as_frame(pixels: np.ndarray) -> Frame:
    """Wrap height × width × RGB bytes."""
    picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
    return Frame(Fraction(0), picture, Fraction(1), Fraction(1))


def upright_size(frame: Frame) -> tuple[int, int]:
    width, height = _width(frame), frame.picture.height
    return (height, width) if _turns(frame) % 2 else (width, height)


def shortest_side(frame: Frame, crop: Crop | None) -> float:
    """Return the pixels along the shorter side of a frame or of its crop."""
    return float(np.multiply(upright_size(frame), crop[2:] if crop else 1).min())


def estimated_bytes(frame: Frame, square: np.ndarray, size: tuple[int, int] | None = None) -> int:
    """Estimate a still's JPEG bytes from those of its square. `size` is the still's, in pixels."""
    enlargement = prod(size or upright_size(frame)) / len(square) ** 2
    return round(len(_jpeg(square)) * enlargement**SIZE_EXPONENT)


def _upright(
    scaler: VideoReformatter, frame: Frame, width: int, height: int, pixels: str, method: str
) -> np.ndarray:
    scaled = scaler.reformat(frame.picture, width, height, pixels, interpolation=method, threads=1)
    values = scaled.to_ndarray()
    return np.rot90(np.moveaxis(values, 0, 2) if scaled.format.is_planar else values, _turns(frame))


def _turns(frame: Frame) -> int:
    return round(frame.picture.rotation / 90)


def _width(frame: Frame) -> int:
    return max(1, round(frame.picture.width * frame.pixel_aspect))


def _cropped(pixels: np.ndarray, crop: Crop) -> np.ndarray:
    def span(start: float, share: float, length: int) -> slice:
        first = min(round(start * length), length - 1)
        return slice(first, max(round((start + share) * length), first + 1))

    left, top, width, height = crop
    return pixels[span(top, height, pixels.shape[0]), span(left, width, pixels.shape[1])]


def _jpeg(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels).save(buffer := BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return buffer.getvalue()
