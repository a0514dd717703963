"""An image file as a viewer shows it: upright, in 8-bit RGB."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from io import BytesIO
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from framesift.errors import SourceError
from framesift.media.pictures import as_frame
from framesift.media.video import Frame

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "PPM", "JPEG2000")
MOST_PIXELS = 128_000_000
LARGEST_FILE = 2**30
SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations


def read_image(file: IO[bytes], enough: int | None = None) -> Frame:
    """Of several pages or frames, the first is read. What is transparent is laid on white.

    A JPEG is decoded faster at a part of its size, if `enough` pixels a side will do.
    """
    with _opened(file) as image:
        if enough:
            image.draft(None, (enough, enough))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            image = Image.fromarray(_in_eight_bits(np.asarray(image)))
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        return as_frame(np.asarray(image if image.mode == "RGB" else image.convert("RGB")))


def describe_image(file: IO[bytes]) -> tuple[tuple[int, int], datetime | None]:
    """Return the upright width and height, and when it was taken, with no pixel decoded."""
    with _opened(file) as image:
        exif = Image.Image.getexif(image)  # PNG's own would decode the whole image
        # Pillow has turned a TIFF's size already.
        is_turned = exif.get(ExifTags.Base.Orientation) in SIDEWAYS and image.format != "TIFF"
        shot, taken = exif.get_ifd(ExifTags.IFD.Exif), None
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            clock = shot[ExifTags.Base.DateTimeOriginal].replace(":", "-", 2)
            zone = shot.get(ExifTags.Base.OffsetTimeOriginal, "").strip(" :")
            taken = datetime.fromisoformat(clock + zone).astimezone()
        return (image.height, image.width) if is_turned else image.size, taken


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[Image.Image]:
    too_large = f"it is past the limit of {MOST_PIXELS // 10**6} megapixels or 1 GiB: scale it down"
    if file.seek(0, 2) > LARGEST_FILE:
        raise SourceError(too_large)
    file.seek(0)
    data = BytesIO(file.read())  # so that a fault in reading is not taken for a bad image
    try:
        with Image.open(data, formats=FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise SourceError(too_large)
            yield image
    except Image.DecompressionBombError as error:
        raise SourceError(too_large) from error
    except UnidentifiedImageError as error:
        raise SourceError("it is not an image of a known format: save it as JPEG or PNG") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise SourceError(f"it is cut short or damaged (Pillow: {error})") from error


def _in_eight_bits(values: np.ndarray) -> np.ndarray:
    """Pillow would clip these to white. Integers run to 65,535, and floats to 1 or 255."""
    values, is_float = np.nan_to_num(values.astype(np.float32)), values.dtype.kind == "f"
    top = float(values.max())
    white = max(top, (1 if top <= 1 else 255) if is_float else 65_535)
    return (values * (255 / white)).round().clip(0, 255).astype(np.uint8)
