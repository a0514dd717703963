"""Frames as a video player shows them: upright, with square pixels."""

from io import BytesIO

import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from framesift.media.video import Frame

JPEG_QUALITY = 95
SIZE_EXPONENT = 0.75  # a larger picture of the same scene has less detail in each pixel


class Converter:
    """Keeps FFmpeg's scaler between frames, since setting it up costs more than using it."""

    def __init__(self) -> None:
        self._scaler = VideoReformatter()

    def square(self, frame: Frame, side: int) -> np.ndarray:
        """Return the whole frame squeezed to side × side × RGB. A crop would lose the kerb."""
        return self._upright(frame, side, side, "AREA")

    def full_size(self, frame: Frame) -> np.ndarray:
        width = max(1, round(frame.picture.width * frame.pixel_aspect))
        return self._upright(frame, width, frame.picture.height, "BICUBIC")

    def jpeg(self, frame: Frame) -> bytes:
        return _jpeg(self.full_size(frame))

    def _upright(self, frame: Frame, width: int, height: int, method: str) -> np.ndarray:
        scaled = self._scaler.reformat(
            frame.picture, width, height, "rgb24", interpolation=method, threads=1
        )
        return np.rot90(scaled.to_ndarray(), round(frame.picture.rotation / 90))


def estimated_bytes(frame: Frame, square: np.ndarray) -> int:
    """Guess the size of a frame's still from that of its small square."""
    enlargement = frame.picture.width * frame.picture.height / len(square) ** 2
    return round(len(_jpeg(square)) * enlargement**SIZE_EXPONENT)


def _jpeg(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels).save(buffer := BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return buffer.getvalue()
