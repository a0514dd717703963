"""A round of 100 from a million objects, against a round of 100 from a million frames.

    python benchmarks/many_objects.py [OBJECTS]

It writes made-up features: 4 GB for the default. Both stores are timed before any label, and again
with 200 labelled frames and a model.
"""

import sys
from tempfile import TemporaryDirectory

import numpy as np
from harness import framesift, in_another_process, repeats_or
from large_store import SOURCE_ROWS
from made_up import add_objects, fill

from framesift import open_store
from framesift.storage.objects import Objects

DIM, PER_FRAME, LABELS = 512, 25, 200


def fill_frames(url, rows):
    fill(url, -(-rows // SOURCE_ROWS), rows=min(rows, SOURCE_ROWS), per_ingest=1, dim=DIM)


def fill_objects(url, objects):
    fill_frames(url, objects // PER_FRAME)
    add_objects(url, PER_FRAME)


def labelled_rows(table):
    return np.random.default_rng(0).choice(len(table), min(LABELS, len(table) // 2), replace=False)


def label_frames(url):
    table = (store := open_store(url)).table()
    names = np.asarray(table.features[rows := labelled_rows(table)])[:, :3].argmax(axis=1).tolist()
    store.label(dict(zip(map(table.id_of, rows), names, strict=True)))


def label_objects(url):
    """Half of a frame's objects are real, and their classes follow from their features."""
    table = (store := open_store(url)).table()
    found, places = (objects := Objects(table)).of(rows := labelled_rows(table))
    names = np.asarray(objects.features[found])[:, :5].argmax(axis=1)
    lines = [
        f"{table.id_of(rows[place])},{name},{','.join(map(str, box))}\n"
        for place, name, box in zip(places, names, objects.boxes[found], strict=True)
    ]
    text = "id,class,left,top,width,height\n" + "".join(lines[::2])
    store.folder.write("boxes.csv", text.encode())
    store.label(store.folder.url_of("boxes.csv"))


def best_round(url, *words):
    words = "select", "--budget", 100, "--dry-run", "--store", url, *words
    return min(framesift(*words) for _ in range(repeats_or(3)))


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with TemporaryDirectory() as frames, TemporaryDirectory() as objects:
        in_another_process(fill_frames, frames, count)
        in_another_process(fill_objects, objects, count)
        for name in ("the first round", "with a model"):
            if name == "with a model":
                for label, url in ((label_frames, frames), (label_objects, objects)):
                    in_another_process(label, url)
                    framesift("train", "--store", url)
            (plain, _, _), (seconds, _, memory) = (
                best_round(frames),
                best_round(objects, "--target", "boxes"),
            )
            print(
                f"{name}: {count:,} frames in {plain:.1f} s, as many objects in {seconds:.1f} s "
                f"and {memory:.2f} GB: {seconds / plain:.1f} times as long",
                flush=True,
            )


if __name__ == "__main__":
    main()
