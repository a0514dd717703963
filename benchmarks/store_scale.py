"""How the commands' cost grows with the number of sources. The features are made up.

    python benchmarks/store_scale.py start [VIDEOS]   --help, status and select against bare imports
    python benchmarks/store_scale.py add [SOURCES]    one more clip, against the first
    python benchmarks/store_scale.py images [IMAGES]  status, and one label against a small store

A million images take some GB of disk. `images --store FOLDER` keeps their store, or reuses it.
"""

import shutil
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path
from random import sample
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from harness import best_seconds, framesift, in_another_process, measured, repeats_or
from made_up import fill, first_sample

from framesift import open_store

DIM, CLASSES = 512, ("heavy", "light", "medium")
IMPORTS = "import numpy, scipy.linalg, zarr"
IMAGES_PER_INGEST, SMALL_STORE = 50_000, 100
LABELS_IN_A_ROW = 16  # so many commits include one that writes a checkpoint


def start(scratch, videos=254):
    fill(scratch, videos, rows=6, per_ingest=32, dim=DIM)
    store = open_store(scratch)
    ids = [at.id for at in store.samples()]
    labelled = np.random.default_rng(0).choice(ids, len(ids) // 15, replace=False)
    store.label({str(at): CLASSES[number % 3] for number, at in enumerate(labelled)})
    store.train()

    bare, _ = best_seconds(measured, "-c", IMPORTS)
    for words in (
        ["--help"],
        ["status", "--store", scratch],
        ["select", "--budget", "20", "--store", scratch],
    ):
        seconds, _ = best_seconds(framesift, *words)
        print(f"{words[0]}: {seconds:.2f} s, the imports {bare:.2f} s: {seconds / bare:.1f} times")


def add(scratch, sources=10_000):
    from framesift.media.synthetic import render, script  # `images` keeps this process small

    for clip in script()[:2]:
        render(clip, scratch / "clips")
    first, clip = sorted(scratch.rglob("*.mp4"))
    open_store(scratch / "full", create=True).ingest(first)
    fill(scratch / "full", sources, rows=6, per_ingest=5)

    def into(original):
        shutil.rmtree(copy := scratch / "copy", ignore_errors=True)
        if original:
            shutil.copytree(original, copy)
        return framesift("ingest", clip, "--store", copy)[0]

    times = [(into(None), into(scratch / "full")) for _ in range(repeats_or(3))]
    alone, beside = np.median(times, axis=0)
    print(
        f"a clip into an empty store {alone:.2f} s, beside {sources:,} sources {beside:.2f} s: "
        f"{beside / alone:.2f} times"
    )


def images(scratch, count=1_000_000, kept=None):
    small, large = scratch / "small", kept or scratch / "large"
    if count < SMALL_STORE:
        raise SystemExit(f"give at least {SMALL_STORE} images")
    sizes = {small: SMALL_STORE, large: count}
    for url, size in sizes.items():
        if not url.exists():
            options = {"rows": 1, "per_ingest": IMAGES_PER_INGEST, "dim": DIM, "kind": "image"}
            in_another_process(fill, url, size, **options)

    bare, _ = best_seconds(measured, "-c", IMPORTS)
    seconds, (_, _, memory) = best_seconds(framesift, "status", "--store", large)
    if (found := open_store(large).status().samples) != count:
        raise SystemExit(f"{large} holds {found:,} samples, not {count:,}: name another folder")
    print(
        f"status of {count:,} images: {seconds:.2f} s and {1000 * memory:.0f} MB, "
        f"the imports {bare:.2f} s: {seconds / bare:.2f} times",
        flush=True,
    )

    # Each label goes to another sample, since one that the store has already writes nothing.
    ids = {url: map(first_sample, sample(range(size), SMALL_STORE)) for url, size in sizes.items()}

    def by_command(url):
        (file := scratch / "label.csv").write_text(f"id,label\n{next(ids[url])},heavy\n")
        framesift("label", file, "--store", url)

    def by_library(url):
        open_store(url).label({next(ids[url]): "heavy"})

    def mean_by_library(url):
        began = perf_counter()
        for _ in range(LABELS_IN_A_ROW):
            by_library(url)
        return (perf_counter() - began) / LABELS_IN_A_ROW

    for how, seconds_in in {
        "by the command": lambda url: best_seconds(by_command, url)[0],
        "by the library": lambda url: best_seconds(by_library, url)[0],
        f"by the library, as a mean of {LABELS_IN_A_ROW}": mean_by_library,
    }.items():
        short, long = map(seconds_in, sizes)
        print(
            f"one label {how}: {1000 * long:.0f} ms, among {SMALL_STORE} images "
            f"{1000 * short:.0f} ms: {long / short:.2f} times",
            flush=True,
        )


def main():
    parts = {"start": start, "add": add, "images": images}
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("count", type=int, nargs="?")
    parser.add_argument("--store", type=Path, metavar="FOLDER")
    asked = parser.parse_args()
    if asked.store and asked.part != "images":
        parser.error("--store goes with images")
    sizes, kept = [asked.count] if asked.count else [], {"kept": asked.store} if asked.store else {}
    with TemporaryDirectory() as scratch:
        parts[asked.part](Path(scratch), *sizes, **kept)


if __name__ == "__main__":
    main()
