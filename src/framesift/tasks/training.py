"""Train a head on a store's labels, and measure learning curves on videos that it never saw."""

from collections.abc import Collection
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial

import numpy as np

from framesift.reports.content import Evaluation
from framesift.storage.arrays import write_group
from framesift.storage.features import Features
from framesift.storage.records import Model
from framesift.storage.store import open_store
from framesift.storage.table import SampleTable
from framesift.tasks.offer import narrowed
from framesift.tasks.progress import track
from framesift.tasks.request import Request
from framesift.tasks.simulation import Split, simulate, split_by_source
from framesift.tasks.workers import Workers

SPLITS = 6
ROUNDS = 10
MOST_ROWS = 20_000  # of more labelled samples, a random share is used


def train(store: str, seed: int, workers: Workers) -> str | None:
    """Store a head fitted to all labels, and return its name. It takes two classes."""
    opened = open_store(store)
    table = opened.table()
    rows = _labelled_rows(table, table.mask_of(None), seed)
    seen, labels = np.unique(table.labels[rows], return_inverse=True)
    if len(seen) < 2:
        return None
    fit = partial(fit_features, labels=labels)
    (arrays,) = track(workers.completed(fit, [table.features[rows]], wants_gpu=True), "Training", 1)
    name = write_group(opened.folder, "models", arrays)
    model = Model(name, datetime.now(UTC), tuple(table.classes[code] for code in seen), len(rows))
    opened.journal.commit(lambda _: [model])
    return name


def fit_features(features: Features, labels: np.ndarray) -> dict[str, np.ndarray]:
    from framesift.models.devices import best_device
    from framesift.models.fitting import fit_head

    rows = np.asarray(features, np.float32)
    return asdict(fit_head(rows, labels, labels.max() + 1, rows.mean(axis=0), best_device()))


def evaluate(
    store: str, request: Request, budget: int, only: Collection[str] | None, workers: Workers
) -> Evaluation | str:
    """Return the curves of the strategy and of random picks, or the reason why there are none."""
    table, strategy, seed = open_store(store).table(), request.strategy, request.seed
    rows = _labelled_rows(table, narrowed(table, only, request.patterns, request.since), seed)
    labels, sources = table.labels[rows], table.sources[rows]
    videos, classes = len(np.unique(sources)), np.unique(labels)
    if not len(rows):
        return "none of these frames has a label yet"
    if len(classes) < 2:
        return "the labels name only one class"
    if np.unique([labels, sources], axis=1).shape[1] == len(classes):
        return "no class is in more than one video, and training and testing must not share one"
    tests = {seed + n: split_by_source(sources, labels, seed + n) for n in range(SPLITS)}
    most = min(budget, *(int((~is_test).sum()) for is_test in tests.values()))
    counts = sorted({-(-most * step // ROUNDS) for step in range(1, ROUNDS + 1)})
    splits = [Split(table.features[rows], labels, test, counts, n) for n, test in tests.items()]
    running = workers.completed(partial(simulate, strategy=strategy), splits, wants_gpu=True)
    results = sorted(track(running, "Measuring learning curves", SPLITS), key=lambda r: r.seed)
    return Evaluation(
        counts,
        {name: np.array([r.curves[name] for r in results]) for name in results[0].curves},
        np.array([result.with_all_labels for result in results]),
        {table.classes[code]: int((labels == code).sum()) for code in classes},
        videos,
        len(np.unique(sources[tests[seed]])),
        results[0].device,
    )


def _labelled_rows(table: SampleTable, wanted: np.ndarray, seed: int) -> np.ndarray:
    rows = np.flatnonzero((table.labels >= 0) & wanted)
    if len(rows) <= MOST_ROWS:
        return rows
    # Labels given one by one cost the most, so they are kept before those of whole videos.
    order = np.random.default_rng(seed).random(len(table))
    order[table.labelled_by_id] = -1
    return np.sort(rows[np.argsort(order[rows], kind="stable")[:MOST_ROWS]])
