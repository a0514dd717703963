"""Each embedder's accuracy per label and its speed, by which the default was chosen.

    python benchmarks/embedders.py VIDEOS LABELS.csv IMAGES.npz [--embedder NAME]... [--budget N]

The video is ingested and evaluated as a user would. Of the images, 2,000 are the pool and 1,000
the test. Accuracy is that of `auto` with the default head, as a mean over the curve.
"""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from feature_sets import embedded

from framesift import open_store
from framesift.api.learning import simulated_rounds
from framesift.models.learner import Learner
from framesift.models.names import SHORT_NAMES

POOL, TEST, IMAGE_BUDGET, ROUNDS = 2000, 1000, 500, 10


def on_images(path, name, budget):
    data = np.load(path)
    truth, answers = data["y_train"][:POOL].astype(np.int64), data["y_test"][:TEST]
    test = embedded(data["x_test"][:TEST], name)
    pool = embedded(data["x_train"][:POOL], name).astype(np.float32)
    counts = sorted({-(-budget * step // ROUNDS) for step in range(1, ROUNDS + 1)})
    rounds = simulated_rounds(pool, truth, Learner(pool, truth.max() + 1), "auto", counts, 0)
    return 100 * np.mean(
        [head.probabilities(test).argmax(1) == answers for _, _, head, _ in rounds]
    )


def on_video(videos, labels, name, budget):
    """Return the frames ingested a second, and the accuracy."""
    with TemporaryDirectory() as url:
        start = perf_counter()
        store = open_store(url, create=True)
        speed = store.ingest(videos, embedder=name).samples / (perf_counter() - start)
        store.label(labels)
        curves = store.evaluate(strategy="auto", budget=budget).curves
    return speed, np.mean(curves["auto"]["accuracy"])


def main():
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    for name in "videos", "labels", "images":
        parser.add_argument(name)
    parser.add_argument("--embedder", action="append", help="by default, each with a short name")
    parser.add_argument(
        "--budget", type=int, help=f"labels: by default evaluate's, and {IMAGE_BUDGET} images"
    )
    asked = parser.parse_args()
    for name in asked.embedder or SHORT_NAMES:
        # The images come first, so that loading the network is not timed.
        images = on_images(asked.images, name, asked.budget or IMAGE_BUDGET)
        speed, video = on_video(asked.videos, asked.labels, name, asked.budget)
        print(
            f"{name}: {speed:.0f} frames a second, {video:.1f}% on the video, "
            f"{images:.1f}% on the images",
            flush=True,
        )


if __name__ == "__main__":
    main()
