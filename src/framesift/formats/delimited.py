"""Read CSV with any common separator or encoding, and write CSV with no formulas in it."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from io import BytesIO, StringIO, TextIOWrapper
from itertools import chain
from math import inf
from typing import TypeVar

import charset_normalizer

from framesift.errors import BadValueError

ENCODINGS = {"utf_8": "utf_8_sig", "utf_16": "utf_16", "cp1252": "cp1252"}  # the first that fits
SEPARATORS = ",;\t|"
END = "\uffff"  # a Unicode noncharacter, as a sentinel after the last line
HEADER_WITHIN = 50  # lines
# Also matches after apostrophes, so that escaping with one is reversible.
FORMULA = re.compile(r"['\s]*[-+=@\uff0b\uff0d\uff1d\uff20]")

Columns = TypeVar("Columns")
Row = tuple[int, list[str]]  # the line that it starts on, and its cells, trimmed


def read_delimited(
    data: bytes, name: str, columns_of: Callable[[list[str]], Columns | None]
) -> tuple[Columns, Iterator[Row]] | None:
    """Return the columns and the rows below the header, without empty rows and repeated headers.

    The header is the first row for which `columns_of` does not return None.
    """
    encoding = encoding_of(data, name)
    for separator in SEPARATORS:
        rows = _rows(TextIOWrapper(BytesIO(data), encoding, newline=""), separator, name)
        for line, cells in rows:
            if (columns := columns_of(cells)) is not None:
                return columns, _body(rows, cells, name)
            if line >= HEADER_WITHIN:
                break
    return None


def encoding_of(data: bytes, name: str) -> str:
    # A one-byte sample turns off the scoring by language, which takes a short "Müll €" for cp1252.
    match = charset_normalizer.from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=inf,
        cp_isolation=list(ENCODINGS),
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise BadValueError(f"{name} is not a text file in a known encoding: save it as UTF-8")
    return ENCODINGS[match.encoding]


def csv_bytes(rows: Iterable[Iterable[object]], goes_on: bool = False) -> bytes:
    """Write a CSV, escaping strings that a spreadsheet would run. Numbers are left as they are."""
    csv.writer(text := StringIO()).writerows(map(_escaped, row) for row in rows)
    return text.getvalue().encode("utf-8" if goes_on else "utf-8-sig")  # Excel needs the mark


def _escaped(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _rows(lines: Iterable[str], separator: str, name: str) -> Iterator[Row]:
    # A quote that is never closed would swallow every later row, including the sentinel.
    reader = csv.reader(chain(lines, [END]), delimiter=separator, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):  # a cell past the reader's limit
        for cells in reader:
            if cells == [END]:
                return
            if cells and cells[-1].endswith(END):
                break
            if any(trimmed := [_unescaped(cell.strip()) for cell in cells]):
                yield line, trimmed
            line = reader.line_num + 1
    raise BadValueError(f"line {line} of {name} opens a quote that is never closed")


def _body(rows: Iterator[Row], header: list[str], name: str) -> Iterator[Row]:
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise BadValueError(
                f"line {line} of {name} has more cells than the header: "
                "put quotes around a value that holds the separator"
            )
        if cells != header:  # files that were joined repeat it
            yield line, cells
