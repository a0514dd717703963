"""Tell a torn frame from a vehicle that shows in only one sample.

Both differ from the samples around them. But the vehicle is also in the frames that were recorded
just before or after it, and the tear is in neither.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import TypeVar

import numpy as np
from more_itertools import peekable
from PIL import Image

from framesift.media.pictures import Converter, Crop
from framesift.media.video import Frame, Video

T = TypeVar("T")

CELLS = 32, 56  # across and down: a tear may be a thin band
STEP = 10  # levels of 255
BAND, AREA = 0.6, 0.2  # of one row's cells, or of all
SLOWEST_RATE = 4  # frames a second: in slower video, a vehicle can be in a single frame
FARTHEST = 0.75  # seconds to a neighbour, where frames were dropped


def cells_of(square: np.ndarray) -> np.ndarray:
    grey = Image.fromarray(square).convert("L").resize(CELLS, Image.Resampling.BOX)
    return np.asarray(grey, np.float32)


def cells_of_frame(frame: Frame, converter: Converter, crop: Crop | None) -> np.ndarray:
    return cells_of(converter.square(frame, max(CELLS), crop))


def stands_alone(cells: np.ndarray, one: np.ndarray, other: np.ndarray) -> bool:
    """Whether much of a picture differs from two others where those agree."""

    def apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        difference = first - second  # a flash changes all cells alike
        return np.minimum(np.abs(difference), np.abs(difference - np.median(difference)))

    if cells is one or cells is other:
        return False
    is_odd = np.minimum(apart(cells, one), apart(cells, other)) > STEP + 2 * apart(one, other)
    return bool(is_odd.mean(axis=1).max() >= BAND or is_odd.mean() >= AREA)


def is_torn(frame: Frame, others: Sequence[Frame], converter: Converter, crop: Crop | None) -> bool:
    """`others` are the two frames that were recorded nearest to it."""
    if len(others) < 2 or any(abs(at.time - frame.time) > FARTHEST for at in others):
        return False
    return stands_alone(*(cells_of_frame(at, converter, crop) for at in (frame, *others)))


def with_nearest(items: Iterable[T]) -> Iterator[tuple[T, list[T]]]:
    """Yield each item with the one before it and the one after. At an end, with the nearest two."""
    before, coming = deque[T](maxlen=2), peekable(items)
    for item in coming:
        yield item, [*coming[: 1 if before else 2], *reversed(before)][:2]
        before.append(item)


class Neighbours:
    """A second reader of a video, for the few samples that may be torn. Their times must rise.

    Close it before the file. If the garbage collector closes a decoder, the process can hang.
    """

    def __init__(self, open_video: Callable[[], Video], crop: Crop | None) -> None:
        self._open_video, self._crop, self._converter = open_video, crop, Converter()
        self._starts = deque[Fraction]()
        self._readers: Iterator[peekable[Frame]] | None = None

    def is_torn(self, sample: Frame, cells: np.ndarray, nearest: Sequence[np.ndarray]) -> bool:
        """`nearest` has the cells of the two nearest samples, if there are so many."""
        if sample.rate < SLOWEST_RATE or (len(nearest) == 2 and not stands_alone(cells, *nearest)):
            return False
        time = sample.time
        self._starts.append(time - Fraction(5, 2) / sample.rate)
        self._readers = self._readers or self._open_video().from_each(iter(self._starts.pop, None))
        frames = sorted(next(self._readers)[:5], key=lambda at: (abs(at.time - time), -at.time))
        return bool(frames) and is_torn(frames[0], frames[1:3], self._converter, self._crop)

    def close(self) -> None:
        self._readers = None  # nothing else holds it, so that closes the decoder here and now
