"""Stores of made-up features, written as an ingest would write them."""

from datetime import UTC, datetime
from hashlib import sha256

import numpy as np
from harness import clustered_rows
from more_itertools import chunked

from framesift import open_store
from framesift.storage.arrays import write_group
from framesift.storage.records import MICROSECONDS, Location, Part, Piece, Segment, Source
from framesift.tasks.maintain.compaction import tidy


def fill(url, embedder, sources, rows, together, kind="video"):
    """Commit so many sources `together`, and tidy after each lot, as an ingest does."""
    store, rng, now = open_store(url, create=True), np.random.default_rng(0), datetime.now(UTC)
    store.journal.commit(lambda _: [embedder])
    for numbers in chunked(range(sources), together):
        records, parts = [], []
        for number in numbers:
            digest = sha256(str(number).encode()).hexdigest()
            packets = (250, digest[::-1]) if kind == "video" else (0, "")
            path = f"/srv/traffic/camera-{number % 100:03d}/{number:09d}"
            records += [
                Source(digest[:16], digest, rows * MICROSECONDS, True, *packets, now, kind=kind),
                Location(path, f"{number}:{now.timestamp()}:{now.timestamp()}", digest),
            ]
            parts.append(Part(digest[:16], Piece(digest, "1", 0, None), rows))
        arrays = {
            "features": clustered_rows(rng, len(parts) * rows, embedder.dim, 50).astype(np.float16),
            "time": np.tile(np.arange(rows) * MICROSECONDS, len(parts)),
            "bytes": np.ones(len(parts) * rows, np.int32),
        }
        records.append(Segment(write_group(store.folder, "segments", arrays), tuple(parts)))
        store.journal.commit(lambda _, records=records: records)
        tidy(store)
    return store
