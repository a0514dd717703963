"""Read a CSV of labels or priorities, whose columns may have any of several headings."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import normalize

from framesift.errors import BadValueError
from framesift.formats.delimited import read_delimited
from framesift.formats.rows import LabelRow, class_name

# For each field, the headings that mean it. Of several in one table, the first here is used.
HEADINGS = {
    "id": ("sampleid", "sample", "id"),
    "video": (
        *("source", "video", "clip", "videoname", "videofile", "videopath"),
        *("image", "imagename", "imagefile", "imagepath", "filename", "filepath", "file", "path"),
    ),
    "time": ("time", "seconds"),
    "start": ("start", "starttime", "from"),
    "end": ("end", "endtime", "stop", "to"),
}
LABELS = ("label", "class", "category", "choice", "tag")
SCORES = ("priority", "score", "doubt", "uncertainty")
BY_FRAME = re.compile(r"((start|end|first|last)[ _]?)?frame([ _]?(number|no|index|id))?", re.I)
NUMBER = re.compile(r"\+?((?:\d{1,12}(?:[.,]\d*)?|[.,]\d+)(?:e(?:-\d{1,3}|\+?0?\d))?) ?(%?)")
CLOCK = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,4}):)?([\d.,][\d.,e+-]*) ?s?")


def read_label_table(
    data: bytes, name: str, kind: tuple[str, ...] = LABELS, field: str | None = None
) -> list[LabelRow]:
    """Return the rows with a value in the column `field`, or else in one headed as in `kind`."""
    kind = (heading(field),) if field else kind
    wanted = HEADINGS | {"label": kind}
    table = read_delimited(data, name, lambda cells: find_columns(cells, name, wanted) or None)
    if table is None:
        raise BadValueError(
            f"{name} has no header row with a '{field or kind[0]}' column, and 'video' or 'id'"
        )
    (columns, body), rows = table, []
    for line, cells in body:
        fields: dict[str, Any] = {key: cells[at] for key, at in columns.items() if at < len(cells)}
        if label := class_name(fields.pop("label", "")):
            rows.append(LabelRow(line, label, **fields))
    return rows


def number(text: str) -> float:
    """Read 0.5, 0,5, 5e-1 or 50%."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise BadValueError(f"the comma in {text!r} may mark thousands or decimals: use a point")
    if not (match := NUMBER.fullmatch(text)):
        raise BadValueError(f"{text!r} is not a number of zero or more")
    return float(match[1].replace(",", ".")) / (100 if match[2] else 1)


def seconds(text: str) -> float:
    """Read 75.5, 1:15.5 or 0:01:15.5."""
    if not (match := CLOCK.fullmatch(normalize("NFKC", text).lower())):
        raise BadValueError(f"{text!r} is not a time: write seconds, or H:MM:SS")
    hours, minutes, rest = map(number, match.groups("0"))
    return 3600 * hours + 60 * minutes + rest


def find_columns(
    cells: list[str], name: str, fields: Mapping[str, Sequence[str]]
) -> dict[str, int]:
    """Return each field's column if these cells are the header, or else nothing."""
    headings = list(map(heading, cells))
    columns = {}
    for field, names in fields.items():
        if found := [h for h in map(heading, names) if h in headings]:
            columns[field] = headings.index(found[0])
    if "label" not in columns or not columns.keys() & {"id", "video"}:
        return {}
    for column in columns.values():
        if headings.count(headings[column]) > 1:
            raise BadValueError(f"{name} has two columns called {cells[column]!r}: remove one")
    by_frame = [cell for cell in cells if BY_FRAME.fullmatch(cell)]
    if by_frame and not columns.keys() & {"id", "time", "start", "end"}:
        remedy = (
            "'time', or 'start' and 'end', in seconds. To label whole videos, remove that column"
        )
        raise BadValueError(
            f"{name} has a column {by_frame[0]!r}, but frames are found by time: give "
            + (remedy if "start" in fields else "'time' in seconds")
        )
    return columns


def heading(cell: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.lower()).removesuffix("s")
