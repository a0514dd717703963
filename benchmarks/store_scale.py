"""How the commands' cost grows with the number of sources. The features are made up.

python benchmarks/store_scale.py start [VIDEOS]   --help, status and select against bare imports
python benchmarks/store_scale.py add [SOURCES]    one more clip, against the first
python benchmarks/store_scale.py images [IMAGES]  status, against a tenth as many
"""

import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import best_seconds, framesift
from made_up import fill

from framesift import open_store
from framesift.execution.workers import Threads
from framesift.media.synthetic import render, script
from framesift.storage.records import Embedder, Label, Labels
from framesift.tasks.train.training import train

DIM, CLASSES = 512, ("heavy", "light", "medium")


def start(folder, videos=254):
    store, now = fill(folder, Embedder("made-up", "", "", DIM), videos, 6, 32), datetime.now(UTC)
    table, rng = store.table(), np.random.default_rng(0)
    samples = map(table.id_of, rng.choice(len(table), len(table) // 15, replace=False))
    labels = tuple(Label(at[:16], CLASSES[number % 3], at) for number, at in enumerate(samples))
    store.journal.commit(lambda _: [Labels(now, "labels.csv", labels)])
    train(folder, 0, Threads())

    os.environ["FRAMESIFT_STORE"] = folder
    imports = [sys.executable, "-c", "import numpy, scipy.linalg, zarr"]
    bare, _ = best_seconds(subprocess.run, imports, check=True)
    for words in (["--help"], ["status"], ["select", "--budget", "20"]):
        seconds, _ = best_seconds(framesift, *words)
        print(f"{words[0]}: {seconds:.2f} s, the imports {bare:.2f} s: {seconds / bare:.1f} times")


def add(folder, sources=10_000):
    for clip in script()[:4]:
        render(clip, Path(folder, "clips"))
    first, *clips = sorted(Path(folder, "clips").rglob("*.mp4"))
    empty, full = f"{folder}/empty", f"{folder}/full"
    framesift("ingest", first, "--store", empty)
    fill(full, open_store(empty).journal.latest().embedder, sources, 6, 5)
    times = []
    for clip in clips:
        shutil.rmtree(empty)
        times.append([framesift("ingest", clip, "--store", url)[0] for url in (empty, full)])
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
        seconds, _, memory = framesift("status", "--store", f"{folder}/{some}")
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
