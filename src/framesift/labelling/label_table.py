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
    "time": ("time", "seconds"),
    "start": ("start", "starttime", "from"),
    "end": ("end", "endtime", "stop", "to"),
}
LABELS, SCORES = ("label", "class", "category"), ("priority", "score", "doubt", "uncertainty")
NUMBER = re.compile(r"\+?((?:\d{1,12}(?:[.,]\d*)?|[.,]\d+)(?:e(?:-\d{1,3}|\+?0?\d))?) ?(%?)")
CLOCK = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,4}):)?([\d.,][\d.,e+-]*) ?s?")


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


def read_label_table(data: bytes, name: str, kind: tuple[str, ...] = LABELS) -> list[LabelRow]:
    """Return the rows that have a label, or a value of another `kind`."""
    text = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise BadValueError(f"{name} is not a text file in a known encoding: save it as CSV UTF-8")
    for separator in SEPARATORS:
        lines = _lines(str(text), separator, name)
        for line, cells in lines:
            if columns := _columns(cells, name, kind):
                return list(_rows(lines, columns, cells, name))
            if line >= HEADER_WITHIN:
                break
    raise BadValueError(f"{name} has no header row with a '{kind[0]}' column, and 'video' or 'id'")


def number(text: str) -> float:
    """Read 0.5, 0,5, 5e-1 or 50%."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise BadValueError(f"the comma in {text!r} may mark thousands or decimals: use a point")
    if not (match := NUMBER.fullmatch(text)):
        raise BadValueError(f"{text!r} is not a number, zero or more")
    return float(match[1].replace(",", ".")) / (100 if match[2] else 1)


def seconds(text: str) -> float:
    """Read 75.5, 1:15.5 or 0:01:15.5."""
    if not (match := CLOCK.fullmatch(normalize("NFKC", text).lower())):
        raise BadValueError(f"{text!r} is not a time: write seconds, or H:MM:SS")
    hours, minutes, rest = map(number, match.groups("0"))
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


def _columns(cells: list[str], name: str, kind: tuple[str, ...]) -> dict[str, int]:
    """Return each field's column if these cells are the header, or else nothing."""
    headings = [
        re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.lower()).removesuffix("s") for cell in cells
    ]
    columns = {}
    for field, names in (HEADINGS | {"label": kind}).items():
        if found := [h for h in (n.removesuffix("s") for n in names) if h in headings]:
            columns[field] = headings.index(found[0])
    if "label" not in columns or not columns.keys() & {"id", "video"}:
        return {}
    for column in columns.values():
        if headings.count(headings[column]) > 1:
            raise BadValueError(f"{name} has two columns called {cells[column]!r}: remove one")
    return columns


def _rows(
    lines: Iterator[tuple[int, list[str]]], columns: dict[str, int], header: list[str], name: str
) -> Iterator[LabelRow]:
    for line, cells in lines:
        if any(cells[len(header) :]):
            raise BadValueError(
                f"line {line} of {name} has more cells than the header: "
                "put quotes around a value that holds the separator"
            )
        fields = {field: cells[at] for field, at in columns.items() if at < len(cells)}
        label = normalize("NFKC", fields.pop("label", "")).lower()
        if label and cells != header:  # files that were joined repeat their header
            yield LabelRow(line, label, **fields)
