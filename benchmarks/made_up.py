"""Stores of made-up features, committed as an ingest would commit them.

This is the one benchmark file that writes a store's records, since a million real files would
take hours to embed.
"""

from datetime import UTC, datetime
from hashlib import sha256

import numpy as np
from harness import clustered_rows
from more_itertools import chunked

from framesift import open_store
from framesift.storage.arrays import write_group
from framesift.storage.object_segments import write_objects
from framesift.storage.records import (
    MICROSECONDS,
    Embedder,
    Location,
    ObjectSegment,
    Part,
    Piece,
    Segment,
    Source,
)
from framesift.storage.samples import sample_id
from framesift.tasks.detect.frames import LARGEST_JOB as FRAMES_PER_JOB
from framesift.tasks.ingest.pieces import LARGEST_JOB
from framesift.tasks.ingest.registration import FILES_PER_COMMIT
from framesift.tasks.maintain.compaction import tidy


def fill(url, sources, *, rows, per_ingest, dim=None, kind="video"):
    """Add sources of so many `rows` each. With no `dim`, the store has an embedder already."""
    store, rng = open_store(url, create=True), np.random.default_rng(0)
    if dim:
        commit(store, [Embedder(name="made-up", weights="", preprocessing="", dim=dim)])
    for numbers in chunked(range(sources), per_ingest):
        for some in chunked(numbers, FILES_PER_COMMIT):
            commit(store, [record for number in some for record in registered(number, rows, kind)])
        for some in chunked(numbers, max(1, LARGEST_JOB // rows)):
            commit(store, [embedded(store, some, rows, rng)])
        tidy(store.journal)


def add_objects(url, per_frame, dim=1408):
    """Give every frame so many objects, of 80 classes with a long tail."""
    store, rng = open_store(url), np.random.default_rng(0)
    table, names = store.table(), tuple(f"class {number}" for number in range(80))
    for rows in chunked(range(len(table)), FRAMES_PER_JOB):
        count = len(rows) * per_frame
        arrays = {
            "source": table.source_keys[table.sources[rows]],
            "time": table.times[rows],
            "fps": np.zeros(len(rows)),
            "count": np.full(len(rows), per_frame, np.int32),
            "box": rng.uniform([0, 0, 0.02, 0.02], [0.9, 0.9, 0.1, 0.1], (count, 4)).astype("f4"),
            "score": rng.uniform(0.2, 1, count).astype(np.float32),
            "class": (rng.zipf(2, count) % len(names)).astype(np.int32),
            "features": clustered_rows(rng, count, dim, 50).astype(np.float16),
        }
        like = ObjectSegment("", "made-up", None, names, generation=store.snapshot.commits)
        commit(store, [write_objects(store.folder, like, arrays)])


def first_sample(number):
    """Return the id of a source's first sample, without reading the store."""
    return sample_id(digest_of(number)[:16], 0)


def digest_of(number):
    return sha256(str(number).encode()).hexdigest()


def commit(store, records):
    store.journal.commit(lambda _: records)


def registered(number, rows, kind):
    digest, now, is_video = digest_of(number), datetime.now(UTC), kind == "video"
    source = Source(
        id=digest[:16],
        digest=digest,
        duration=rows * MICROSECONDS if is_video else 0,
        seekable=is_video,
        packets=25 * rows if is_video else 0,
        packet_digest=digest[::-1] if is_video else "",
        modified=now,
        kind=kind,
        size=(1280, 720),
    )
    path = f"/srv/traffic/camera-{number % 100:03d}/{number:09d}.{'mp4' if is_video else 'jpg'}"
    return source, Location(path, f"{number}:{now.timestamp()}:{now.timestamp()}", digest)


def embedded(store, numbers, rows, rng):
    count, dim = len(numbers) * rows, store.snapshot.embedder.dim
    arrays = {
        "features": clustered_rows(rng, count, dim, 50).astype(np.float16),
        "time": np.tile(np.arange(rows) * MICROSECONDS, len(numbers)),
        "bytes": np.ones(count, np.int32),
    }
    parts = (Part(at[:16], Piece(at, "1", 0, None), rows) for at in map(digest_of, numbers))
    return Segment(write_group(store.folder, "segments", arrays), tuple(parts))
