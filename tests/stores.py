"""Stores of made-up features, for what needs no picture."""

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
    Part,
    Piece,
    Segment,
    Source,
)
from framesift.tasks.annotate.recording import Subject, import_records


def made_up_store(url, videos):
    """Take, by path, a row of features for each second, and a label for each row or None."""
    store, now = open_store(url, create=True), datetime.now(UTC)
    records, parts, labels = [], [], {}
    for path, (rows, names) in videos.items():
        digest = sha256(path.encode()).hexdigest()
        source = Source(digest[:16], digest, len(rows) * MICROSECONDS, True, 0, "", now)
        records += [source, Location(path, digest=digest)]
        parts.append(Part(source.id, Piece(digest, "1", 0, None), len(rows)))
        labels |= {
            Subject(source.id, n * MICROSECONDS, (n + 1) * MICROSECONDS): str(name)
            for n, name in enumerate([] if names is None else names)
        }
    features = np.concatenate([rows for rows, _ in videos.values()]).astype(np.float16)
    times = np.concatenate([np.arange(part.rows) for part in parts]) * MICROSECONDS
    arrays = {"features": features, "time": times, "bytes": np.ones(len(times), np.int32)}
    records += [
        Embedder("made-up", "", "", features.shape[1]),
        Segment(write_group(store.folder, "segments", arrays), tuple(parts)),
    ]
    store.journal.commit(lambda known: records + import_records(known, CLASSES, labels, "made-up"))
    return store


def scenes(seed, videos, seconds, classes=3, signal=1.0, dim=32, camera="cam"):
    """Each video is one scene, of one class. With no `signal`, its label is arbitrary."""
    rng = np.random.default_rng(seed)
    centres = signal * np.random.default_rng(0).normal(size=(classes, dim))
    return {
        f"/video/{camera}/{n:03d}.mp4": (
            centres[n % classes] + rng.normal(size=dim) + 0.2 * rng.normal(size=(seconds, dim)),
            [f"class {n % classes}"] * seconds,
        )
        for n in range(videos)
    }
