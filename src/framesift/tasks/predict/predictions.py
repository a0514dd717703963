"""The model's class and confidence for each sample, as a table and as a CSV file."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime

import numpy as np
import pyarrow as pa

from framesift.errors import BadValueError
from framesift.execution.workers import Workers
from framesift.formats.delimited import csv_bytes
from framesift.media.junk_causes import Junk
from framesift.storage.files import Folder, plain_url
from framesift.storage.records import MICROSECONDS, Model
from framesift.storage.table import SampleTable
from framesift.tasks.predict.probabilities import verdicts

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "source": pa.large_string(),
        "time": pa.float64(),
        "prediction": pa.string(),  # not "label": a guess must not be imported as one by a slip
        "confidence": pa.float64(),
        "camera": pa.large_string(),
        "clock": pa.timestamp("ms", "UTC"),
        "unfamiliar": pa.bool_(),
        "junk": pa.string(),
    }
)
BATCH_ROWS = 2**18


def require_model(table: SampleTable) -> Model:
    if (model := table.model) is None:
        raise BadValueError(
            f"the store has no model of {table.target.name!r} yet: label some frames, and run "
            "`train()`"
        )
    return model


def sample_columns(
    table: SampleTable, rows: np.ndarray, moments: np.ndarray
) -> dict[str, pa.Array]:
    """Return the columns that say where and when some rows were recorded."""
    sources, (cameras, of_sources) = table.sources[rows], table.source_cameras
    return {
        "id": pa.array(map(table.id_of, rows.tolist()), pa.string()),
        "source": pa.array(table.source_names, pa.large_string()).take(sources),
        "time": pa.array(table.times[rows] / MICROSECONDS),
        "camera": pa.array(cameras, pa.large_string()).take(of_sources[sources]),
        "clock": clock_column(moments[rows]),
    }


def clock_column(moments: np.ndarray) -> pa.Array:
    return pa.array((1000 * moments).round().astype(np.int64), SCHEMA.field("clock").type)


def clock_texts(clock: pa.Array) -> list[str]:
    """Return local times, each with its offset from UTC."""
    moments = (datetime.fromtimestamp(at / 1000) for at in clock.cast(pa.int64()).to_pylist())
    return [moment.astimezone().isoformat(timespec="milliseconds") for moment in moments]


def prediction_batch(
    samples: Mapping[str, object],
    classes: Sequence[str],
    chances: np.ndarray,
    is_unfamiliar: np.ndarray,
    junk: np.ndarray,
) -> pa.RecordBatch:
    columns = {
        "prediction": pa.array(classes).take(chances.argmax(axis=1)),
        "confidence": chances.max(axis=1).astype(np.float64).round(4),
        "unfamiliar": is_unfamiliar,
        "junk": pa.array([at.cause if at else None for at in Junk]).take(junk.clip(0)),
    }
    return pa.RecordBatch.from_pydict({**samples, **columns}, SCHEMA)


def stored_predictions(
    table: SampleTable, wanted: np.ndarray, workers: Workers
) -> Iterator[pa.RecordBatch]:
    model, moments, every = require_model(table), table.moments(), np.flatnonzero(wanted)
    for start in range(0, len(every), BATCH_ROWS):
        rows = every[start : start + BATCH_ROWS]
        found = verdicts(table, model, rows, workers.fan_out)
        yield prediction_batch(sample_columns(table, rows, moments), *found, table.junk[rows])


def predictions_file(to: str) -> tuple[Folder, str]:
    """Refuse to replace any file but earlier predictions, which all start with the same columns."""
    parent, name = posixpath.split(plain_url(to))
    folder, own = Folder(parent), csv_bytes([SCHEMA.names[:5]]).rstrip()
    if not name.lower().endswith(".csv") or folder.read(name, 0, len(own)) not in (None, b"", own):
        raise BadValueError(f"`to=` must name a new .csv file, or earlier predictions, not {to}")
    return folder, name


def collected(batches: Iterable[pa.RecordBatch], to: tuple[Folder, str] | None) -> pa.Table:
    """Write each batch as it comes. Earlier predictions stay until there is a first one."""
    kept, file = [], None
    with ExitStack() as opened:
        for batch in batches:
            kept.append(batch)
            if not to:
                continue
            if file is None:
                file = opened.enter_context(to[0].writing(to[1]))
                file(csv_bytes([SCHEMA.names]))
            columns = (
                clock_texts(batch[name]) if name == "clock" else batch[name].to_pylist()
                for name in SCHEMA.names
            )
            file(csv_bytes(zip(*columns, strict=True), goes_on=True))
    metadata = {"file": to[0].url_of(to[1])} if to and file else {}
    return pa.Table.from_batches(kept, SCHEMA.with_metadata(metadata))
