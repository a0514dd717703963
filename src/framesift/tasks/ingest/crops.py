"""A crop as users write it: left, top, width and height, in shares of the frame or in pixels."""

import re
from functools import cache

from framesift.errors import BadValueError, SourceError
from framesift.storage.records import Crop

WHOLE = (0, 0, 1, 1)
DIGITS = 6


@cache
def parse_crop(text: str) -> tuple[Crop, bool]:
    """Return the four numbers, and whether they are pixels."""
    if text.strip().lower() == "none":
        return WHOLE, False
    words = re.split(r"[\s,]+", text.strip(" ()[]"))
    if len(words) == 4 and all(re.fullmatch(r"(\d{1,6}\.?\d*|\.\d+)%?", word) for word in words):
        left, top, width, height = crop = tuple(
            round(float(word.rstrip("%")) / (100 if "%" in word else 1), DIGITS) for word in words
        )
        is_pixels = max(crop) > 1 and "%" not in text and all(map(float.is_integer, crop))
        if width and height and (is_pixels or max(left + width, top + height) < 1.001):
            return (left, top, width, height), is_pixels
    raise BadValueError(
        f"{text!r} is no crop: give left, top, width and height, inside the frame, as shares "
        "(0,0.1,1,0.9) or as pixels (0,72,1280,648), or give none"
    )


def crop_within(text: str, size: tuple[int, int] | None) -> Crop | None:
    """Return a crop in shares of a frame of this width and height, or None for all of it."""
    crop, is_pixels = parse_crop(text)
    if is_pixels:
        (left, top, width, height), (across, down) = crop, size or (0, 0)
        if left + width > across or top + height > down:
            raise SourceError(
                f"the crop {text} does not fit its frame of {across} × {down}: "
                "give left, top, width and height, or give them as shares"
            )
        left, width = (round(length / across, DIGITS) for length in (left, width))
        top, height = (round(length / down, DIGITS) for length in (top, height))
        crop = left, top, width, height
    return None if crop == WHOLE else crop
