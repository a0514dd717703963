"""Each embedder's accuracy per label and its speed, by which the default was chosen.

    python benchmarks/embedders.py VIDEO_FOLDER LABELS.csv IMAGES.npz

The video is ingested and evaluated as a user would. Of the images, 2,000 are the pool and 1,000
the test. Accuracy is that of `auto` with the default head, as a mean over the curve.
"""

import sys
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from feature_sets import embedded

from framesift.execution.workers import Threads
from framesift.models.learner import Learner
from framesift.models.names import SHORT_NAMES
from framesift.tasks.annotate.importing import import_labels
from framesift.tasks.evaluate.evaluation import Experiment, evaluate
from framesift.tasks.evaluate.simulation import rounds
from framesift.tasks.ingest.ingest import ingest

POOL, TEST, COUNTS = 2000, 1000, range(50, 501, 50)


def main(videos, labels, images):
    data = np.load(images)
    truth, answers = data["y_train"][:POOL].astype(np.int64), data["y_test"][:TEST]
    for name in SHORT_NAMES:
        test = embedded(data["x_test"][:TEST], name)  # which also loads the network
        pool = embedded(data["x_train"][:POOL], name).astype(np.float32)
        heads = rounds(pool, truth, Learner(pool, truth.max() + 1), "auto", COUNTS, 0)
        on_images = [
            np.mean(head.probabilities(test).argmax(1) == answers) for *_, head, _ in heads
        ]
        with TemporaryDirectory() as store:
            start = perf_counter()
            speed = ingest([videos], store, embedder=name).samples / (perf_counter() - start)
            import_labels(labels, store)
            on_video = evaluate(store, Experiment(), Threads()).scores("auto").mean()
        print(
            f"{name}: {speed:.0f} frames a second, {on_video:.1f}% on the video, "
            f"{100 * np.mean(on_images):.1f}% on the images",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
