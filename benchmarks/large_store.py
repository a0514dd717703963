"""Time and memory of the commands on a store, and on one ten times its size.

    python benchmarks/large_store.py [ROWS]

It writes made-up features: 4 GB for the default of 5 million. 2,000 of them get labels.
"""

import sys
from datetime import UTC, datetime
from tempfile import TemporaryDirectory

import numpy as np
from harness import framesift
from made_up import fill

from framesift.storage.records import Embedder, Label, Labels, source_id_of

DIM, SOURCE_ROWS, LABELS = 384, 10_000, 2000
COMMANDS = {
    "select": "select --budget 1000 --dry-run",
    "select by rd-dpp": "select --budget 1000 --dry-run --strategy rd-dpp",
    "replay": "replay --budget 1000 --dry-run",
    "train": "train",
    "select with a model": "select --budget 1000 --dry-run",
    "predict": "predict --to {}/predictions.csv",
}


def filled(url, rows):
    store = fill(url, Embedder("made-up", "", "", DIM), rows // SOURCE_ROWS, SOURCE_ROWS, 1)
    return store, store.table()


def label(store, table):
    rows = np.random.default_rng(0).choice(len(table), LABELS, replace=False)
    names = np.asarray(table.features[rows])[:, :3].argmax(axis=1).astype(str).tolist()
    samples = zip(map(table.id_of, rows), names, strict=True)
    labels = tuple(Label(source_id_of(sample), name, sample) for sample, name in samples)
    store.journal.commit(lambda _: [Labels(datetime.now(UTC), "labels.csv", labels)])


def main():
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000
    with TemporaryDirectory() as small, TemporaryDirectory() as large:
        stores = filled(small, rows // 10), filled(large, rows)
        for name, command in COMMANDS.items():
            for store in stores if name == "train" else ():
                label(*store)
            (short, _, little), (long, _, much) = (
                framesift(*command.format(url).split(), "--store", url) for url in (small, large)
            )
            print(
                f"{name}: {rows // 10:,} rows in {short:.1f} s and {little:.2f} GB, "
                f"{rows:,} in {long:.1f} s and {much:.2f} GB: {long / short:.1f} times as long",
                flush=True,
            )


if __name__ == "__main__":
    main()
