"""The model's class and confidence for every sample, as a table and as a CSV file."""

import posixpath
from itertools import chain

import numpy as np
import pyarrow as pa

from framesift.errors import BadValueError
from framesift.execution.workers import Workers
from framesift.formats.delimited import csv_bytes
from framesift.storage.files import Folder, plain_url
from framesift.storage.records import MICROSECONDS, Model
from framesift.storage.table import SampleTable
from framesift.tasks.predict.probabilities import probabilities

# Not "label": a guess must not be imported as a person's label by a slip.
HEADER = ["id", "source", "time", "prediction", "confidence"]


def require_model(table: SampleTable) -> Model:
    if (model := table.model) is None:
        raise BadValueError(
            f"the store has no model of {table.target.name!r} yet: label some frames, and run "
            "`train()`"
        )
    return model


def predict(table: SampleTable, workers: Workers) -> pa.Table:
    """The schema's metadata has the `model`'s version."""
    model = require_model(table)
    classes, chances = probabilities(table, model, fan_out=workers.fan_out)
    columns = [
        pa.array(map(table.id_of, range(len(table))), pa.string()),
        pa.array(table.source_names, pa.large_string()).take(table.sources),
        table.times / MICROSECONDS,
        pa.array(classes).take(chances.argmax(axis=1)),
        np.round(chances.max(axis=1).astype(np.float64), 4),
    ]
    return pa.table(columns, HEADER, metadata={"model": str(model.version)})


def predictions_file(to: str) -> tuple[Folder, str]:
    """Refuse to replace any file but earlier predictions."""
    parent, name = posixpath.split(plain_url(to))
    folder, own = Folder(parent), csv_bytes([HEADER]).rstrip()
    if not name.lower().endswith(".csv") or folder.read(name, 0, len(own)) not in (None, b"", own):
        raise BadValueError(f"`to=` must name a new .csv file, or earlier predictions, not {to}")
    return folder, name


def write_predictions(predictions: pa.Table, folder: Folder, name: str) -> pa.Table:
    """Return them with the `file` in their metadata."""
    batches = (batch.to_pydict().values() for batch in predictions.to_batches(2**16))
    rows = (row for columns in batches for row in zip(*columns, strict=True))
    folder.write(name, csv_bytes(chain([HEADER], rows)))
    metadata = predictions.schema.metadata | {"file": folder.url_of(name)}
    return predictions.replace_schema_metadata(metadata)
