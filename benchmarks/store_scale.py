"""How the commands' cost grows with the number of sources. The features are made up.

python benchmarks/store_scale.py start [VIDEOS]   status and select against bare imports
python benchmarks/store_scale.py add [SOURCES]    one more clip, against the first
python benchmarks/store_scale.py images [IMAGES]  status, against a tenth as many
"""

import shutil
import subprocess
import sys
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import best_seconds, clustered_rows
from large_store import measure
from more_itertools import chunked

from framesift import open_store
from framesift.media.synthetic import render, script
from framesift.storage.arrays import write_group
from framesift.storage.records import (
    MICROSECONDS,
    Embedder,
    Label,
    Labels,
    Location,
    Model,
    Part,
    Piece,
    Segment,
    Source,
)
from framesift.tasks.compaction import tidy

DIM, CLASSES = 512, ("heavy", "light", "medium")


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


def start(folder, videos=254):
    store, now = fill(folder, Embedder("made-up", "", "", DIM), videos, 6, 32), datetime.now(UTC)
    table, rng = store.table(), np.random.default_rng(0)
    samples = map(table.id_of, rng.choice(len(table), len(table) // 15, replace=False))
    labels = tuple(Label(at[:16], CLASSES[number % 3], at) for number, at in enumerate(samples))
    shapes = {"centre": DIM, "weight": (DIM, len(CLASSES)), "bias": len(CLASSES)}
    head = {key: rng.standard_normal(shape, np.float32) for key, shape in shapes.items()}
    model = Model(write_group(store.folder, "models", head), now, CLASSES, len(labels))
    store.journal.commit(lambda _: [Labels(now, "labels.csv", labels), model])

    imports = [sys.executable, "-c", "import numpy, scipy.linalg, zarr"]
    bare, _ = best_seconds(subprocess.run, imports, check=True)
    for words in (["status"], ["select", "--budget", "20"]):
        seconds, _ = best_seconds(measure, *words, "--store", folder)
        print(f"{words[0]}: {seconds:.2f} s, the imports {bare:.2f} s: {seconds / bare:.1f} times")


def add(folder, sources=10_000):
    for clip in script()[:4]:
        render(clip, Path(folder, "clips"))
    first, *clips = sorted(Path(folder, "clips").rglob("*.mp4"))
    empty, full = f"{folder}/empty", f"{folder}/full"
    measure("ingest", first, "--store", empty)
    fill(full, open_store(empty).journal.latest().embedder, sources, 6, 5)
    times = []
    for clip in clips:
        shutil.rmtree(empty)
        times.append([measure("ingest", clip, "--store", url)[0] for url in (empty, full)])
    alone, beside = np.median(times, axis=0)
    print(
        f"a clip into an empty store {alone:.2f} s, beside {sources:,} sources {beside:.2f} s: "
        f"{beside / alone:.2f} times"
    )


def images(folder, count=1_000_000):
    for some in (count // 10, count):
        # Narrow features keep the run short: status reads none.
        subprocess.run(
            [sys.executable, __file__, "_fill", f"{folder}/{some}", str(some)], check=True
        )
        seconds, memory = measure("status", "--store", f"{folder}/{some}")
        print(f"status of {some:,} images: {seconds:.1f} s, {memory:.2f} GB", flush=True)


def main():
    if sys.argv[1:2] == ["_fill"]:  # apart, since a child's peak memory starts at its parent's
        fill(sys.argv[2], Embedder("made-up", "", "", 8), int(sys.argv[3]), 1, 1024, "image")
        return
    parts = {"start": start, "add": add, "images": images}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    with TemporaryDirectory() as folder:
        parts[sys.argv[1]](folder, *map(int, sys.argv[2:]))


if __name__ == "__main__":
    main()
