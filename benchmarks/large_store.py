"""Time and memory of the commands on a store, and on one ten times its size.

    python benchmarks/large_store.py [ROWS]

It writes made-up features: 4 GB for the default of 5 million. 2,000 of them get labels.
"""

import sys
from tempfile import TemporaryDirectory

import numpy as np
from harness import framesift, in_another_process
from made_up import fill

from framesift import open_store

DIM, SOURCE_ROWS, LABELS = 384, 10_000, 2000
COMMANDS = {
    "select": "select --budget 1000 --dry-run",
    "select by rd-dpp": "select --budget 1000 --dry-run --strategy rd-dpp",
    "replay": "replay --budget 1000 --dry-run",
    "train": "train",
    "select with a model": "select --budget 1000 --dry-run",
    "predict": "predict --to {}/predictions.csv",
}


def fill_rows(url, rows):
    fill(url, -(-rows // SOURCE_ROWS), rows=min(rows, SOURCE_ROWS), per_ingest=1, dim=DIM)


def label(url):
    store = open_store(url)
    table = store.table()
    rows = np.random.default_rng(0).choice(len(table), min(LABELS, len(table) // 10), replace=False)
    names = np.asarray(table.features[rows])[:, :3].argmax(axis=1).tolist()
    store.label(dict(zip(map(table.id_of, rows), names, strict=True)))


def main():
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000
    with TemporaryDirectory() as small, TemporaryDirectory() as large:
        in_another_process(fill_rows, small, rows // 10)
        in_another_process(fill_rows, large, rows)
        for name, command in COMMANDS.items():
            if name == "train":
                in_another_process(label, small)
                in_another_process(label, large)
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
