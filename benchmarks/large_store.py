"""Time and memory of `framesift select` on a store, and on one ten times its size.

    python benchmarks/large_store.py [ROWS]

It writes made-up features: 4 GB for the default of 5 million.
"""

import os
import subprocess
import sys
from datetime import UTC, datetime
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from harness import clustered_rows

from framesift import open_store
from framesift.storage.arrays import write_group
from framesift.storage.records import MICROSECONDS, Embedder, Location, Part, Piece, Segment, Source

DIM, BUDGET, SOURCE_ROWS = 384, 1_000, 10_000


def fill(url, rows):
    store, rng = open_store(url, create=True), np.random.default_rng(0)
    records = [Embedder("made-up", "", "", DIM)]
    for number in range(rows // SOURCE_ROWS):
        arrays = {
            "features": clustered_rows(rng, SOURCE_ROWS, DIM, 200).astype(np.float16),
            "time": np.arange(SOURCE_ROWS) * MICROSECONDS,
            "bytes": np.ones(SOURCE_ROWS, np.int32),
        }
        name = f"{number:016x}"
        part = Part(name, Piece(name, "1", 0, None), SOURCE_ROWS)
        records += [
            Source(name, name, SOURCE_ROWS * MICROSECONDS, True, 0, "", datetime.now(UTC)),
            Location(f"/video/{name}.mp4", digest=name),
            Segment(write_group(store.folder, "segments", arrays), (part,)),
        ]
    store.journal.commit(lambda _: records)


def measure(*words):
    """Return the command's seconds, and its peak memory in GB."""
    start = perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "framesift", *map(str, words)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{words[0]} failed")
    return perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def main():
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000
    with TemporaryDirectory() as small, TemporaryDirectory() as large:
        fill(small, rows // 10)
        fill(large, rows)
        for strategy in ("auto", "rd-dpp"):
            words = "select", "--budget", BUDGET, "--strategy", strategy, "--dry-run", "--store"
            (short, little), (long, much) = measure(*words, small), measure(*words, large)
            print(
                f"{strategy}: {rows // 10:,} rows in {short:.1f} s and {little:.2f} GB, "
                f"{rows:,} in {long:.1f} s and {much:.2f} GB: {long / short:.1f} times as long",
                flush=True,
            )


if __name__ == "__main__":
    main()
