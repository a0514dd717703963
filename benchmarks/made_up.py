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
from framesift.storage.records import (
    MICROSECONDS,
    Embedder,
    Location,
    Part,
    Piece,
    Segment,
    Source,
)
from framesift.storage.samples import sample_id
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
