"""Bring ready-made features into a store. Row n of a file is its sample at n seconds."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from framesift.errors import BadValueError, SourceError, StorageError
from framesift.execution.progress import track
from framesift.formats.rows import class_name
from framesift.media.probe import Probe
from framesift.models.names import READY_MADE
from framesift.storage.arrays import write_group
from framesift.storage.journal import Journal
from framesift.storage.records import MICROSECONDS, Embedder, Part, Piece, Segment, Source
from framesift.tasks.annotate.recording import Subject
from framesift.tasks.ingest.cameras import CameraSettings
from framesift.tasks.ingest.discovery import ZARR, SourceFile, reading, suffix_of
from framesift.tasks.ingest.embedding import Embedded, commit_embedded
from framesift.tasks.ingest.feature_files import (
    FeatureRows,
    check_shape,
    from_npy,
    from_npz,
    from_zarr,
)
from framesift.tasks.ingest.feature_tables import from_parquet, from_text
from framesift.tasks.ingest.missing import missing
from framesift.tasks.ingest.registration import Finding, commit_findings, failure, still_busy
from framesift.tasks.ingest.settling import settle
from framesift.tasks.ingest.source_labels import label_by_column

READERS = {".npy": from_npy, ".npz": from_npz, ".parquet": from_parquet, ".pq": from_parquet}
# Columns are put on one scale if the widest spread is so many times the least, or the median.
UNEVEN, UNEVEN_IF_WIDE = 10, 100
WIDE = 100  # columns. More are an embedding or pixels, of which some hardly vary.
FLOAT16 = (1e-2, 1e3)  # spreads and values within these keep their digits, with room to spare
OFFSET = 30  # spreads. Values further from zero lose their digits to it.


@dataclass(frozen=True)
class _Summary:
    probe: Probe
    mean: np.ndarray
    spread: np.ndarray
    largest: float


def ingest_features(
    journal: Journal,
    files: list[SourceFile],
    cameras: CameraSettings,
    label_name: str | None,
    target: str | None,
    added: Counter[str],
) -> list[str]:
    """Count the new rows in `added`, and return notes on how the files were understood."""
    settled, busy = settle(files)
    commit_findings(journal, list(map(still_busy, busy)), cameras)
    notes: list[str] = []
    for file in track(settled, "Reading features", len(settled)):
        try:
            notes += _ingest(journal, file, cameras, label_name, target, added)
        except (SourceError, StorageError, OSError) as error:
            commit_findings(journal, [Finding(file, failure(file, error))], cameras)
        except Exception as error:  # NumPy, Zarr, zipfile and Arrow share no base
            cause = str(error) if isinstance(error, BadValueError) else f"it is damaged ({error})"
            commit_findings(journal, [Finding(file, failure(file, SourceError(cause)))], cameras)
    return notes


def _ingest(
    journal: Journal,
    file: SourceFile,
    cameras: CameraSettings,
    label_name: str | None,
    target: str | None,
    added: Counter[str],
) -> Iterator[str]:
    with ExitStack() as stack:
        if file.stamp == ZARR:
            rows = from_zarr(file.url, label_name)
        else:
            read = READERS.get(suffix_of(file.url), from_text)
            rows = read(stack.enter_context(reading(file)), label_name)
        snapshot = journal.latest()
        earlier = snapshot.sources_at([file.url], ever=True).get(file.url)
        summary = _summary(rows, earlier.packets if earlier else 0)
        recipe = snapshot.embedder or _recipe(rows, summary)
        order = _order(rows, len(summary.mean), recipe)
        commit_findings(journal, [Finding(file, summary.probe)], cameras)
        work = missing(journal, [file], Fraction(1), cameras)
        for reason in work.refused.values():
            raise SourceError(reason)
        written = [
            segment
            for job in work.pieces
            for segment in _written(journal, rows, order, recipe, job.source, job.piece, job.stored)
        ]
    for segment in commit_embedded(journal, Embedded(recipe, written, [])):
        added[segment.parts[0].source] += segment.parts[0].rows
    work.switch(journal)
    source = journal.latest().sources_at([file.url]).get(file.url)
    if source and rows.labels is not None:
        label_by_column(journal, source.id, file.url, _labels(source.id, rows.labels), target)
    if rows.left_out:
        yield f"Left out of {file.url}, as ids or text: {', '.join(rows.left_out)}."
    if recipe.scale and written:
        yield f"The features of {file.url} are stored {recipe.preprocessing}."


def _summary(rows: FeatureRows, prefix: int) -> _Summary:
    """The digest is of the values, so a table that is saved again, or relabelled, is the same."""
    digest, prefix_digests = hashlib.sha256(), {}
    count, largest, origin = 0, 0.0, None
    sums: Any = 0
    for block in rows.blocks():
        check_shape(count + len(block), block.shape[1])
        values = np.ascontiguousarray(block, np.float64)
        if not (finite := np.abs(values) < 1e150).all():
            row, column = np.argwhere(~finite)[0]
            raise SourceError(
                f"row {count + row} (counted from 0) has {values[row, column]} in column "
                f"{rows.columns[column] if rows.columns else column}: mend or remove the row"
            )
        if origin is None:
            origin = values[0]
            digest.update(b"%d columns" % len(origin))
        if count < prefix <= count + len(values):
            (shorter := digest.copy()).update(values[: prefix - count].data)
            prefix_digests[prefix] = shorter.hexdigest()
        digest.update(values.data)
        count, largest = count + len(values), max(largest, values.max(), -values.min())
        values = values - origin  # a far offset would take the squares' digits
        sums += np.stack([values.sum(0), np.einsum("ij,ij->j", values, values)])
    mean, square = sums / count
    whole = digest.hexdigest()
    probe = Probe(
        digest=whole,
        duration=Fraction(count - 1),
        packets=count,
        packet_digest=whole,
        prefix_digests=prefix_digests,
    )
    return _Summary(probe, origin + mean, np.sqrt(np.maximum(square - mean**2, 0)), largest)


def _recipe(rows: FeatureRows, summary: _Summary) -> Embedder:
    """The first file sets the scale of all, so that their rows can be compared."""
    spread, dim = summary.spread, len(summary.spread)
    recipe = partial(Embedder, name=READY_MADE, weights="", dim=dim, columns=rows.columns)
    varying = spread[spread > 0] if spread.any() else np.ones(1)
    widest = varying.max()
    if widest > (UNEVEN_IF_WIDE * np.median(varying) if dim > WIDE else UNEVEN * varying.min()):
        how, scale = "with each column standardised", np.where(spread > 0, spread, 1)
    elif (
        widest < FLOAT16[0]
        or summary.largest > FLOAT16[1]
        or (np.abs(summary.mean).max() > OFFSET * widest and spread.any())
    ):
        how, scale = "centred and scaled to fit float16", np.full(dim, widest)
    else:
        return recipe(preprocessing="as given")
    centre = tuple(summary.mean.tolist())
    return recipe(preprocessing=how, centre=centre, scale=tuple(scale.tolist()))


def _order(rows: FeatureRows, dim: int, recipe: Embedder) -> list[int] | slice:
    """Return the file's columns in the store's order."""
    if rows.columns and recipe.columns:
        if odd := set(rows.columns) ^ set(recipe.columns):
            raise SourceError(f"it differs from the store in the column {min(odd)!r}: use another")
        places = {name: place for place, name in enumerate(rows.columns)}
        return [places[name] for name in recipe.columns]
    if dim != recipe.dim:
        raise SourceError(f"it has {dim} columns, and the store {recipe.dim}: use another store")
    return slice(None)


def _written(
    journal: Journal,
    rows: FeatureRows,
    order: list[int] | slice,
    recipe: Embedder,
    source: Source,
    piece: Piece,
    stored: np.ndarray,
) -> Iterator[Segment]:
    start = 0
    for block in rows.blocks():
        numbers = np.arange(start, start := start + len(block))
        is_new = ~np.isin(numbers, stored // MICROSECONDS)
        values = block[is_new][:, order]
        if recipe.scale:
            values = (values - np.array(recipe.centre)) / recipe.scale
        with np.errstate(over="ignore"):
            values, numbers = values.astype(np.float16), numbers[is_new]
        if len(far := numbers[~np.isfinite(values).all(axis=1)]):
            raise SourceError(f"row {far[0]} is far off the store's scale: use another store")
        if len(numbers):
            sizes = np.full(len(numbers), 4 * recipe.dim, np.int32)  # as float32
            arrays = {"features": values, "time": numbers * MICROSECONDS, "bytes": sizes}
            name = write_group(journal.folder, "segments", arrays)
            yield Segment(name, (Part(source.id, piece, len(numbers)),))


def _labels(source: str, values: np.ndarray) -> Iterator[tuple[Subject, str]]:
    cells = values.tolist()
    names = {cell: _label_name(cell) for cell in set(cells)}
    unknown = {""} if set(names.values()) == {"-1", "1"} else {"", "-1"}
    for row, cell in enumerate(cells):
        if (name := names[cell]) not in unknown:
            yield Subject(source, row * MICROSECONDS, (row + 1) * MICROSECONDS), name


def _label_name(cell: Any) -> str:
    text = "" if cell is None else cell.decode() if isinstance(cell, bytes) else str(cell)
    name = class_name(text)
    return "" if name in ("nan", "n/a", "#n/a", "null") else re.sub(r"^(-?\d+)[.,]0+$", r"\1", name)
