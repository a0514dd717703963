"""The row that every label reader returns, and the box geometry that the readers share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import cos, isfinite, radians, sin
from unicodedata import normalize

from framesift.errors import BadValueError

# ANSI colour codes, and characters that are invisible or not allowed in XML.
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0b-\x1f\x7f\u200b\ufeff\ufffe\uffff]")
# The key that marks our own predictions, which have no score to show if no frame has a box.
PREDICTED = "model_predictions"
# The CVAT tag of an image whose boxes were predicted. Other formats keep only its name.
PREDICTED_TAG = "predicted boxes"

Area = tuple[float, float, float, float]  # left, top, width, height, as fractions of the frame
Box = tuple[str, Area]


@dataclass(frozen=True, slots=True)
class LabelRow:
    """A class or boxes for a frame, range or source. A missing cell is ""."""

    line: int  # in a table. In other formats, the position of the task or image
    label: str = ""
    id: str = ""
    video: str = ""  # the name of a source, or of a file that was exported
    time: str = ""
    start: str = ""
    end: str = ""
    boxes: tuple[Box, ...] | None = None  # () means that the image has no objects
    file: str = ""  # within a folder or zip
    place: str = ""  # the task or image. Only a tool's export has one
    guess: str = ""  # the pre-label that was shown
    unchecked: bool = False  # a model's label or boxes, with no sign that a person checked them
    as_guessed: bool = False  # the boxes are the predicted ones, which a person accepted
    fault: str = ""  # why the row cannot be used
    box_classes: tuple[str, ...] = ()  # with `boxes`: those that the file declares, in its order
    in_pixels: bool = False  # the `boxes` are still to be divided by the frame's size


def class_name(text: str) -> str:
    """Return a label as it is stored, so that "Heavy" and "heavy " are one class."""
    return normalize("NFKC", INVISIBLE.sub("", text)).strip().lower()


def predictions_error(name: str) -> BadValueError:
    return BadValueError(
        f"{name} has confidence scores, so its boxes are a model's predictions and not labels: "
        "read them with `detect(predictions=...)`, or remove the scores if people checked them"
    )


def marked_error(name: str) -> BadValueError:
    return BadValueError(
        f"{name} has the key '{PREDICTED}', so it holds a model's predictions and not labels: "
        "read them with `detect(predictions=...)`, or remove that key if people checked them"
    )


def refuse_lost_tags(name: str, classes: Iterable[str]) -> None:
    if PREDICTED_TAG in classes:
        raise BadValueError(
            f"{name} is of a CVAT task with predicted boxes, and does not show which of them "
            "were checked: export the task as 'CVAT for images 1.1'"
        )


def box_around(name: str, points: Sequence[float], size: Sequence[float] = (1, 1)) -> Box:
    """Return the axis-aligned box around x, y, x, y…, clipped to a frame of this size."""
    if not (points and len(points) % 2 == 0 and all(map(isfinite, points))):
        raise ValueError("a shape's coordinates are not pairs of finite numbers")
    if not all(0 < side < float("inf") for side in size):
        raise ValueError("the image has no width or height")
    (left, right), (top, bottom) = (
        [min(max(edge(points[axis::2]) / size[axis], 0), 1) for edge in (min, max)]
        for axis in (0, 1)
    )
    if left == 1 or top == 1:
        raise ValueError("a shape lies outside the image")
    area = round(left, 6), round(top, 6), round(right - left, 6), round(bottom - top, 6)
    return class_name(name), area


def corners(
    edges: Sequence[float], degrees: float = 0, pivot: Sequence[float] | None = None
) -> list[float]:
    """Return the corners of left, top, right, bottom, rotated clockwise around pivot or centre."""
    left, top, right, bottom = edges
    x0, y0 = pivot or ((left + right) / 2, (top + bottom) / 2)
    c, s = cos(radians(degrees)), sin(radians(degrees))
    offsets = [(x - x0, y - y0) for x in (left, right) for y in (top, bottom)]
    return [at for x, y in offsets for at in (x0 + c * x - s * y, y0 + s * x + c * y)]


@contextmanager
def noting_faults(rows: list[LabelRow], row: LabelRow) -> Iterator[None]:
    """Append a row with a `fault` if the block meets a bad or missing value, and carry on."""
    try:
        yield
    except BadValueError:
        raise
    except KeyError as error:
        rows.append(replace(row, fault=f"it lacks {error}"))
    except (ValueError, TypeError, AttributeError, IndexError) as error:
        rows.append(replace(row, fault=f"it cannot be read: {error}"))


def without_blanks(rows: list[LabelRow], is_box_task: bool = False) -> list[LabelRow]:
    """Drop the rows of unannotated images, unless people's task was to draw boxes only."""
    checked = [row for row in rows if not row.unchecked]
    is_box_task |= any(row.boxes for row in checked) and not any(row.label for row in checked)
    return [row for row in rows if row.boxes != () or (is_box_task and not row.unchecked)]
