"""Read a CSV or Parquet table of features, with an optional column of labels."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import partial
from io import SEEK_END, StringIO
from statistics import median_high
from typing import IO, Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
from more_itertools import duplicates_everseen
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv
from pyarrow.parquet import ParquetFile

from framesift.errors import SourceError
from framesift.formats.delimited import encoding_of
from framesift.tasks.ingest.feature_files import (
    LABEL_NAMES,
    FeatureRows,
    block_rows,
    check_shape,
    in_blocks,
)

LARGEST_TEXT = 2**29  # bytes
HEAD_LINES, SAMPLE_CELLS = 50, 2**18
ID_HEADING = re.compile(
    r"|#|no\.?|nr\.?|row|idx|index|unnamed: ?\d+|__index_level_\d+__|(.*[ _-])?id"
)
# Wider than what Arrow reads, so that a column of "5%" or "1 200" fails and is not taken for text.
NUMBER_LIKE = re.compile(r"(?i)[-+]?(\d([\d.,'\u2019]|[^\S\t])*|[.,]\d+)(e[-+]?\d+)?%?|true|false")
DECIMAL_COMMA = re.compile(r"(?i)\s*[-+]?((0|\d{4,})?,\d+|\d+,(\d\d?|\d{4,}|\d+(?=e)))(e.*)?\s*")
TOTALS = frozenset({"total", "totals", "grand total", "sum"})


def from_parquet(stream: IO[bytes], label_name: str | None) -> FeatureRows:
    file = ParquetFile(stream, pre_buffer=False, buffer_size=2**20)
    schema = file.schema_arrow
    check_shape(file.metadata.num_rows, len(schema))

    def is_vector(kind: Any) -> bool:
        return pa.types.is_nested(kind) and _is_number(getattr(kind, "value_type", pa.null()))

    vectors = [is_vector(kind) for kind in schema.types]
    numeric = vectors if any(vectors) else list(map(_is_number, schema.types))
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
    data = stream.read()
    text = StringIO(data.decode(encoding_of(data, "the table")).replace("−", "-"), newline=None)
    lines = {number: line for number, line in enumerate(text, 1) if line.strip(' \t\n",;|')}
    separator, header, body = _layout(lines, label_name)
    table = _parsed(body, separator)
    check_shape(*table.shape)
    sample = table.slice(0, SAMPLE_CELLS // table.num_columns).columns
    texts: list[list[str]] = [c.to_pylist() if c.type == pa.string() else [] for c in sample]
    numeric = [_is_number(cells.type) for cells in sample]
    for at, cells in enumerate(texts):
        numeric[at] |= 2 * len(_numbers_in(cells)) >= sum(map(bool, map(str.strip, cells))) > 0
    names = header or [f"column {at + 1}" for at in range(table.num_columns)]
    words = [at for at, cells in enumerate(texts) if any(cells) and not numeric[at]]
    if words and not header:
        names[words[-1]] = "label"
    if len(names) != table.num_columns:
        raise SourceError(f"line {min(body)} and the header differ in their number of cells")
    label, used, left_out = _roles(names, numeric, label_name)
    mark = "," if any(DECIMAL_COMMA.fullmatch(cell) for at in used for cell in texts[at]) else "."
    floats = [at for at in used if sample[at].type != pa.bool_()]  # an integer would lose -0
    try:
        table = _parsed(body, separator, mark, dict.fromkeys(floats, "double") | {label: "string"})
    except pa.ArrowInvalid:
        table = _parsed(body, separator, mark, dict.fromkeys(floats, "string"))
        for at in floats:
            _check_numbers(table[at].to_pylist(), list(body), names[at], mark)
        raise
    labels = None if label is None else [cell.strip(' "') for cell in table[label].to_pylist()]
    return FeatureRows(
        partial(in_blocks, np.stack([table[at].to_numpy() for at in used], 1, dtype=np.float64)),
        None if labels is None else np.array(labels, object),
        _keys([names[at] for at in used]) if header else (),
        left_out,
    )


def _parsed(
    lines: dict[int, str], separator: str, mark: str = ".", types: dict[Any, str] | None = None
) -> Any:
    """Return an Arrow table. `types` goes by column number, and Arrow infers the others."""
    if not lines:
        raise SourceError("it has no rows of numbers")
    data, ragged = "".join(lines.values()).encode() + b"\n", []

    def note(row: Any) -> str:
        ragged.append(row)
        return "skip"

    table = read_csv(
        pa.BufferReader(data),
        ReadOptions(use_threads=False, autogenerate_column_names=True),
        ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=note),
        ConvertOptions(
            column_types={f"f{at}": kind for at, kind in (types or {}).items()},
            decimal_point=mark,
            null_values=[],
        ),
    )
    if ragged:
        raise SourceError(
            f"line {list(lines)[ragged[0].number - 1]} has {ragged[0].actual_columns} cells, not "
            f"{table.num_columns}: fill the row, and quote any value that holds the separator"
        )
    if len(table) < len(lines) and data.count(b'"') % 2:
        raise SourceError(f"line {list(lines)[len(table) - 1]} opens a quote that is never closed")
    return table


def _layout(lines: dict[int, str], label_name: str | None) -> tuple[str, list[str], dict[int, str]]:
    """Return the separator, the header if any, and the lines with no title, units or totals."""
    texts = list(lines.values())

    def digits(separator: str) -> int:
        rows = csv.reader(texts[:HEAD_LINES], delimiter=separator)
        return sum(len("".join(_numbers_in(row))) for row in rows if len(row) > 1)

    if not digits(separator := max("|\t;,", key=digits)):
        raise SourceError("it has no columns of numbers, separated by commas, semicolons or tabs")
    reader = csv.reader(texts[:HEAD_LINES], delimiter=separator, skipinitialspace=True)
    head, ends = zip(*((list(map(str.strip, row)), reader.line_num) for row in reader), strict=True)
    counts = [len(_numbers_in(row)) for row in head]
    usual = median_high(filter(None, counts))
    start = next(row for row, count in enumerate(counts) if 2 * count > usual)
    label_names = {_key(label_name)} if label_name else set(LABEL_NAMES)
    is_range = counts[start] > 2 and _numbers_in(head[start]) == [*map(str, range(counts[start]))]
    if is_range or label_names.intersection(_keys(head[start])):  # its headings are numbers
        start += 1
    body = dict(list(lines.items())[ends[start - 1] if start else 0 :])
    wide = [2 * sum(map(bool, row)) > usual for row in head]
    if not (start and wide[start - 1]):
        return separator, [], body
    top = start - 1 - (start > 1 and wide[start - 2] and _are_units(head[start - 1]))
    if TOTALS.intersection(cell.strip(' \n":').lower() for cell in texts[-1].split(separator)):
        body.pop(max(lines), None)
    heading = texts[ends[top] - 1]  # files that were joined repeat it
    return separator, head[top], {number: line for number, line in body.items() if line != heading}


def _check_numbers(cells: list[str], lines: list[int], name: str, mark: str) -> None:
    number = re.compile(rf"(?ai)[ \t]*[-+]?(\d+[{mark}]?\d*|[{mark}]\d+)(e[-+]?\d+)?[ \t]*")
    for line, cell in zip(lines, cells, strict=False):
        if not number.fullmatch(cell):
            hint = f"write a plain number, such as 1200{mark}5"
            if mark == "." and "," in cell:
                hint = f"a comma may mark thousands or decimals, so {hint}"
            raise SourceError(f"line {line} has {cell!r} under {name!r}: {hint}")


def _are_units(cells: list[str]) -> bool:
    """Whether a row below another is of units: unlike headings, they repeat or have brackets."""
    filled = list(filter(None, cells))
    return len(set(filled)) < len(filled) or all(cell[0] in "([-" for cell in filled)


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
        raise SourceError(f"it has no column {label_name!r}: check `label_column=`")
    others = [column for column in range(len(keys)) if column != label]
    used = [at for at in others if numeric[at] and not ID_HEADING.fullmatch(keys[at])]
    if not used:
        raise SourceError("it has no column of numbers: a file of labels goes to `label()`")
    return label, used, tuple(names[at] for at in sorted(set(others) - set(used)) if names[at])


def _key(name: str) -> str:
    return " ".join(
        normalize("NFKC", name).lower().replace("−", "-").replace("\u2019", "'").split()
    )


def _keys(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(_key, names))


def _numbers_in(cells: Sequence[str]) -> list[str]:
    return list(filter(NUMBER_LIKE.fullmatch, map(str.strip, cells)))


def _is_number(kind: Any) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
    return any(test(kind) for test in tests)
