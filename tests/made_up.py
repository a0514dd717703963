"""Stores of made-up sources, which cost no video and no network."""

from datetime import UTC, datetime
from hashlib import sha256

import numpy as np

from framesift import open_store
from framesift.storage.arrays import write_group
from framesift.storage.records import (
    CLASSES,
    MICROSECONDS,
    Embedder,
    Location,
    Model,
    Part,
    Piece,
    Segment,
    Source,
)
from framesift.storage.samples import sample_id
from framesift.tasks.annotate.recording import Subject, import_records

DIM, ROWS = 8, 5
NOW = datetime(2026, 5, 31, tzinfo=UTC)
EMBEDDER = Embedder("made-up", "", "", DIM)


def source(number, **fields):
    digest = sha256(str(number).encode()).hexdigest()
    return Source(digest[:16], digest, ROWS * MICROSECONDS, True, 0, "", NOW, **fields)


def path(number):
    return f"/video/cam-{number % 3}/{number:05d}.mp4"


def sample(number, second):
    return sample_id(source(number).id, second * MICROSECONDS)


def features(number, rows=ROWS):
    return np.random.default_rng(number).normal(size=(rows, DIM)).astype(np.float16)


def written(folder, numbers, rows=ROWS, crop=None, **more):
    """Return a segment of some sources, not yet committed."""
    arrays = {
        "features": np.concatenate([features(number, rows) for number in numbers]),
        "time": np.tile(np.arange(rows) * MICROSECONDS, len(numbers)),
        "bytes": np.repeat(np.array(numbers, np.int32), rows),
    }
    parts = [Part(s.id, Piece(s.digest, "1", 0, None, crop), rows) for s in map(source, numbers)]
    return Segment(write_group(folder, "segments", arrays | more), tuple(parts))


def registered(numbers, **fields):
    return [
        record
        for number in numbers
        for record in (source(number, **fields), Location(path(number), "1", source(number).digest))
    ]


def add(store, numbers, rows=ROWS, **more):
    """Commit one segment, as a job of an ingest does."""
    records = [*registered(numbers), written(store.folder, numbers, rows, **more)]
    store.journal.commit(lambda known: records if known.embedder else [EMBEDDER, *records])
    return records[-1]


def filled(url, *segments):
    store = open_store(url, create=True)
    for numbers in segments:
        add(store, numbers)
    return store


def commit(store, *records):
    store.journal.commit(lambda _: records)


def annotate(store, values, target=CLASSES):
    """Commit classes or boxes by sample id, with none of the checks of an import."""
    subjects = {Subject.of_sample(sample): value for sample, value in values.items()}
    store.journal.commit(lambda known: import_records(known, target, subjects, "labels.csv"))


def train(store, classes=("bus", "car"), numbers=None):
    """Commit a model that was made of some sources, or by default of all."""
    table = store.refresh().table()
    shapes = {"centre": DIM, "weight": (DIM, len(classes)), "bias": len(classes)}
    arrays = {key: np.ones(shape, np.float32) for key, shape in shapes.items()}
    ids = table.source_ids if numbers is None else [source(number).id for number in numbers]
    arrays["sources"] = np.array([int(at, 16) for at in ids], np.uint64)
    name, version = write_group(store.folder, "models", arrays), table.snapshot.summary.versions + 1
    revision = table.snapshot.target(CLASSES).revision
    commit(store, model := Model(name, NOW, version, CLASSES, revision, classes, 2, "head"))
    return model


def contents(table):
    """Return each sample's features, by id."""
    rows = np.asarray(table.features)
    return {table.id_of(row): rows[row].tobytes() for row in range(len(table))}


def expected(numbers):
    return {sample(n, at): row.tobytes() for n in numbers for at, row in enumerate(features(n))}


def holders(store, number):
    """Return the files that hold any of a source's features."""
    rows = [row.tobytes() for row in features(number)]
    names = [entry.name for entry in store.folder.entries("segments")]
    return [
        name for name in names for data in [store.folder.read(name)] if any(r in data for r in rows)
    ]
