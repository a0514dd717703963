"""Read a CSV or Parquet table of features, with an optional column of labels."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from io import SEEK_END
from itertools import chain, islice, zip_longest
from statistics import median_high
from typing import IO, Any
from unicodedata import normalize

import numpy as np
from more_itertools import chunked, duplicates_everseen, mark_ends

from framesift.errors import BadValueError, SourceError
from framesift.formats.delimited import Row, read_delimited
from framesift.tasks.ingest.feature_files import (
    LABEL_NAMES,
    FeatureRows,
    block_rows,
    check_shape,
    in_blocks,
)

LARGEST_TEXT = 2**29  # bytes
CELLS_AT_ONCE = 2**18
ID_HEADING = re.compile(
    r"|#|no\.?|nr\.?|row|idx|index|unnamed: ?\d+|__index_level_\d+__|(.*[ _-])?id"
)
NUMERIC = re.compile(r"[-+]?(\d[\d.,' ]*|[.,]\d+)(e[-+]?\d+)? ?%?|true|false")
# Numbers that can be read in one way only.
DECIMAL_COMMA = re.compile(
    r"[-+]?((0|\d{4,})?,\d+|\d+,(\d\d?|\d{4,})|\d+([.' ]\d{3})+,\d+)(e.*)? ?%?"
)
DECIMAL_POINT = re.compile(r".*\.\d*(e.*)? ?%?|[-+]?\d+(,\d{3}){2,}")
TOTALS = frozenset({"total", "totals", "grand total", "sum"})
WORDS = {"true": "1", "false": "0"}


def from_parquet(stream: IO[bytes], label_name: str | None) -> FeatureRows:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream, pre_buffer=False, buffer_size=2**20)
    schema = file.schema_arrow
    check_shape(file.metadata.num_rows, len(schema))

    def is_number(kind: Any) -> bool:
        tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
        return any(test(kind) for test in tests)

    def is_vector(kind: Any) -> bool:
        return pa.types.is_nested(kind) and is_number(getattr(kind, "value_type", pa.null()))

    vectors = [is_vector(kind) for kind in schema.types]
    numeric = vectors if any(vectors) else list(map(is_number, schema.types))
    label, used, left_out = _roles(schema.names, numeric, label_name)
    names = [schema.names[column] for column in used]

    def matrix(column: Any) -> np.ndarray:
        if not any(vectors):
            return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)[:, None]
        if column.null_count or len(column.value_lengths().unique()) > 1:
            raise SourceError("its vectors differ in length: give every row the same")
        return column.flatten().to_numpy(zero_copy_only=False).reshape(len(column), -1)

    def blocks() -> Iterator[np.ndarray]:
        for batch in file.iter_batches(
            1024 if any(vectors) else block_rows(len(names)), columns=names
        ):
            yield np.hstack([matrix(batch[name]) for name in names])

    labels = None
    if label is not None:
        labels = np.array(file.read([schema.names[label]])[0].to_pylist(), object)
    return FeatureRows(blocks, labels, () if any(vectors) else _keys(names), left_out)


def from_text(stream: IO[bytes], label_name: str | None) -> FeatureRows:
    if stream.seek(0, SEEK_END) > LARGEST_TEXT:
        raise SourceError(f"it is past the limit of {LARGEST_TEXT >> 20} MiB: save it as Parquet")
    stream.seek(0)
    header, width, rows = _layout(stream.read(), label_name)
    check_shape(1, width)
    batches = chunked(rows, max(1, CELLS_AT_ONCE // width))
    if not (first := next(batches, None)):
        raise SourceError("it has no rows of numbers")
    sample = [list(map(_folded, column)) for column in _columns(first, width)]
    numeric = [2 * sum(map(_is_numeric, cells)) >= sum(map(bool, cells)) > 0 for cells in sample]
    if header is None:  # the last column of text holds the labels
        texts = [column for column in range(width) if not numeric[column] and any(sample[column])]
        names = ["label" if [at] == texts[-1:] else f"column {at + 1}" for at in range(width)]
    else:
        names = header + [""] * (width - len(header))
    label, used, left_out = _roles(names, numeric, label_name)
    mark = _decimal_mark([cell for column in used for cell in sample[column]])
    values, count = [], 0
    labels: list[str] = []
    for batch in chain([first], batches):
        check_shape(count := count + len(batch), width)
        columns = _columns(batch, width)
        values.append(np.stack([_numbers(columns[at], batch, names[at], mark) for at in used], 1))
        labels += [] if label is None else columns[label]
    return FeatureRows(
        partial(in_blocks, np.concatenate(values)),
        None if label is None else np.array(labels, object),
        () if header is None else _keys([names[column] for column in used]),
        left_out,
    )


def _layout(data: bytes, label_name: str | None) -> tuple[list[str] | None, int, Iterator[Row]]:
    """Return the header if there is one, the number of columns, and the rows of values."""
    heads: dict[str, list[list[str]]] = defaultdict(list)  # the first rows, under each separator
    read_delimited(data, "the table", lambda cells, separator: heads[separator].append(cells))

    def fit(separator: str) -> float:
        cells = [cell for row in heads[separator][-20:] if len(row) > 1 for cell in row if cell]
        return sum(_is_numeric(_folded(cell)) for cell in cells) / (len(cells) + 1)

    if not heads or not fit(separator := max(reversed(heads), key=fit)):
        raise SourceError("it has no columns of numbers, apart by commas, semicolons or tabs")
    head = heads[separator]
    numbers = [sum(_is_numeric(_folded(cell)) for cell in row) for row in head]
    usual = median_high(filter(None, numbers))
    start = next(row for row, count in enumerate(numbers) if 2 * count > usual)
    label_names = {_key(label_name)} if label_name else set(LABEL_NAMES)
    numbered = [cell for cell in head[start] if cell.isdecimal()]
    is_range = len(numbered) == numbers[start] > 2 and numbered == list(
        map(str, range(len(numbered)))
    )
    if is_range or label_names.intersection(map(_key, head[start])):  # its headings are numbers
        start += 1
    wide = [2 * sum(map(bool, row)) > usual for row in head]
    has_header = start > 0 and wide[start - 1]
    has_units = has_header and start > 1 and wide[start - 2] and _are_units(head[start - 1])
    top = head[start - has_header - has_units]
    found = read_delimited(
        data,
        "the table",
        lambda cells, by: (by, cells) == (separator, top) or None,
        repeats=not has_header,
    )
    assert found
    if has_header:
        return top, len(top), _without_total(islice(found.rows, has_units, None))
    return None, len(top), chain([(found.line, top)], found.rows)


def _are_units(cells: list[str]) -> bool:
    """Whether a row below another is of units: unlike headings, they repeat or have brackets."""
    filled = list(filter(None, cells))
    return len(set(filled)) < len(filled) or all(cell[0] in "([-" for cell in filled)


def _without_total(rows: Iterator[Row]) -> Iterator[Row]:
    for _, is_last, row in mark_ends(rows):
        if not (is_last and TOTALS.intersection(cell.lower().rstrip(":") for cell in row[1])):
            yield row


def _roles(
    names: Sequence[str], numeric: Sequence[bool], label_name: str | None
) -> tuple[int | None, list[int], tuple[str, ...]]:
    """Return the column of labels, those of features, and the names of the others."""
    keys = _keys(names)
    if twice := next(duplicates_everseen(filter(None, keys)), None):
        raise SourceError(f"it has two columns called {twice!r}: rename or remove one")
    wanted = [_key(label_name)] if label_name else LABEL_NAMES
    label = next((keys.index(key) for key in wanted if key in keys), None)
    if label_name and label is None:
        raise SourceError(f"it has no column {label_name!r}: check --label-column")
    others = [column for column in range(len(keys)) if column != label]
    used = [at for at in others if numeric[at] and not ID_HEADING.fullmatch(keys[at])]
    if not used:
        raise SourceError("it has no column of numbers: labels go to the label command")
    return label, used, tuple(names[at] for at in sorted(set(others) - set(used)) if names[at])


def _key(name: str) -> str:
    return " ".join(_folded(name).split())


def _keys(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(_key, names))


def _columns(rows: list[Row], width: int) -> list[tuple[str, ...]]:
    columns = list(zip_longest(*(cells for _, cells in rows), fillvalue=""))
    return (columns + [("",) * len(rows)] * (width - len(columns)))[:width]


def _folded(cell: str) -> str:
    return normalize("NFKC", cell).lower().replace("−", "-").replace("\u2019", "'")


def _is_numeric(cell: str) -> bool:
    return bool(NUMERIC.fullmatch(cell))


def _decimal_mark(cells: list[str]) -> str | None:
    """Return None where nothing tells."""
    if any(map(DECIMAL_COMMA.fullmatch, cells)):
        return ","
    return "." if any(map(DECIMAL_POINT.fullmatch, cells)) else None


def _numbers(cells: Sequence[str], rows: list[Row], name: str, mark: str | None) -> np.ndarray:
    if mark != ",":
        with suppress(ValueError):
            return np.array(cells, np.float64)
    values = []
    for cell, (line, _) in zip(cells, rows, strict=True):
        try:
            values.append(_number(_folded(cell), mark))
        except ValueError as error:
            hint = error if isinstance(error, BadValueError) else "write a number"
            raise SourceError(f"line {line} has {cell!r} under {name!r}: {hint}") from None
    return np.array(values)


def _number(cell: str, mark: str | None) -> float:
    if mark is None and "," in cell and _is_numeric(cell):
        raise BadValueError("its comma may mark thousands or decimals, so use a point or none")
    whole, point, rest = WORDS.get(cell, cell).removesuffix("%").strip().partition(mark or ".")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,' ]\d{3})+", whole):
        whole = re.sub(r"[.,' ]", "", whole)
    if "." in whole:
        raise BadValueError("other numbers have a decimal comma, so use one mark throughout")
    return float(whole + "." * bool(point) + rest) / (100 if cell.endswith("%") else 1)
