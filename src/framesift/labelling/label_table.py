"""Read a table of labels as people save it."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from unicodedata import normalize

import charset_normalizer

from framesift.errors import BadValueError

SEPARATORS = ",;\t|"
END = "\uffff"  # no character, so no file has it
HEADER_WITHIN = 50  # lines
# For each field, the headings that mean it. Of several in one table, the first here is used.
HEADINGS = {
    "id": ("sampleid", "sample", "id"),
    "video": ("source", "video", "clip", "videoname", "videofile", "filename", "file", "path"),
    "label": ("label", "class", "category"),
    "time": ("time", "seconds"),
    "start": ("start", "starttime", "from"),
    "end": ("end", "endtime", "stop", "to"),
}
CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?((?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?0?\d)?) ?s?")


@dataclass(frozen=True)
class LabelRow:
    """One row's cells, trimmed. A cell that is empty or absent is ""."""

    line: int
    label: str  # in lower case, so that "Heavy" and "heavy" are one class
    id: str = ""
    video: str = ""
    time: str = ""
    start: str = ""
    end: str = ""


def read_label_table(data: bytes, name: str) -> list[LabelRow]:
    """Return the rows that have a label. `name` is the file's, for messages."""
    text = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise BadValueError(f"{name} is not a text file in a known encoding: save it as CSV UTF-8")
    for separator in SEPARATORS:
        lines = _lines(str(text), separator, name)
        for line, cells in lines:
            if columns := _columns(cells, name):
                return list(_rows(lines, columns, len(cells), name))
            if line >= HEADER_WITHIN:
                break
    raise BadValueError(f"{name} has no header row with a 'label' column, and 'video' or 'id'")


def seconds(text: str) -> float:
    """Read 75.5, 75,5, 1:15.5 or 0:01:15.5."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise BadValueError(f"the comma in {text!r} may mark thousands or decimals: use a point")
    if not (match := CLOCK.fullmatch(normalize("NFKC", text).lower())):
        raise BadValueError(f"{text!r} is not a time: write seconds, or H:MM:SS")
    hours, minutes, rest = (float(part.replace(",", ".")) for part in match.groups("0"))
    return 3600 * hours + 60 * minutes + rest


def _lines(text: str, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    # A quote that is never closed would swallow every later row, and this last one with them.
    lines = StringIO(f"{text}\n{END}", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):  # a cell past the reader's limit
        for cells in reader:
            if cells == [END]:
                return
            if cells and cells[-1].endswith(END):
                break
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    raise BadValueError(f"line {line} of {name} opens a quote that is never closed")


def _columns(cells: list[str], name: str) -> dict[str, int]:
    """Return each field's column if these cells are the header, or else nothing."""
    headings = [
        re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.lower()).removesuffix("s") for cell in cells
    ]
    columns = {}
    for field, names in HEADINGS.items():
        if found := [h for h in (n.removesuffix("s") for n in names) if h in headings]:
            columns[field] = headings.index(found[0])
    if "label" not in columns or not columns.keys() & {"id", "video"}:
        return {}
    for column in columns.values():
        if headings.count(headings[column]) > 1:
            raise BadValueError(f"{name} has two columns called {cells[column]!r}: remove one")
    return columns


def _rows(
    lines: Iterator[tuple[int, list[str]]], columns: dict[str, int], width: int, name: str
) -> Iterator[LabelRow]:
    for line, cells in lines:
        if any(cells[width:]):
            raise BadValueError(
                f"line {line} of {name} has more cells than the header: "
                "put quotes around a value that holds the separator"
            )
        fields = {field: cells[at] for field, at in columns.items() if at < len(cells)}
        if (label := normalize("NFKC", fields.pop("label", "")).lower()) and _columns(
            cells, name
        ) != columns:
            yield LabelRow(line, label, **fields)
