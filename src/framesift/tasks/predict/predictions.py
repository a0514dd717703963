"""Write the model's label and confidence for every sample."""

import posixpath
from collections import Counter
from dataclasses import dataclass
from itertools import chain

import numpy as np

from framesift.errors import BadValueError
from framesift.execution.workers import Workers
from framesift.formats.delimited import csv_bytes
from framesift.storage.files import Folder, plain_url
from framesift.storage.store import open_store
from framesift.tasks.predict.probabilities import guesses

# Not "label": a guess must not be imported as a person's label by a slip.
HEADER = ["id", "source", "time", "prediction", "confidence"]


@dataclass(frozen=True)
class Predicted:
    file: str
    model: int  # its version
    samples: int
    classes: dict[str, int]


def predict(store: str, to: str, workers: Workers) -> Predicted:
    table, (parent, name) = open_store(store).table(), posixpath.split(plain_url(to))
    folder, own = Folder(parent), csv_bytes([HEADER]).rstrip()
    if not name.lower().endswith(".csv") or folder.read(name, 0, len(own)) not in (None, b"", own):
        raise BadValueError(f"--to must name a new .csv file, or earlier predictions, not {to}")
    guessed = guesses(table, np.arange(len(table)), workers.fan_out)
    if guessed is None:
        raise BadValueError("the store has no model yet: label some frames, and run train")
    rows = (
        [sample.id, sample.source, sample.time, label, round(confidence, 4)]
        for sample, (label, confidence) in zip(
            map(table.sample, range(len(table))), guessed, strict=True
        )
    )
    folder.write(name, csv_bytes(chain([HEADER], rows)))
    counts = dict(sorted(Counter(label for label, _ in guessed).items()))
    return Predicted(folder.url_of(name), len(table.catalogue.models), len(table), counts)
