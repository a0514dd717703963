"""What the model predicts for each camera, by the time of day."""

from datetime import datetime

import numpy as np

from framesift.reports.content import Days
from framesift.storage.table import SampleTable
from framesift.tasks.predict.probabilities import probabilities

ROWS, CAMERAS, PERIODS = 20_000, 12, 48
SHORTEST = 1 / 60  # hours


def predicted_days(table: SampleTable) -> Days | None:
    """Of many cameras, take those with most frames."""
    (names, cameras), is_frame = table.cameras(), (table.kinds != "features")[table.sources]
    rows = np.flatnonzero(is_frame & (table.junk <= 0))
    if table.model is None or not len(rows):
        return None
    rng, sizes = np.random.default_rng(0), np.bincount(cameras[rows])
    shown = np.sort(np.argsort(-sizes, kind="stable")[: min(CAMERAS, np.count_nonzero(sizes))])
    each = (rng.permutation(rows[cameras[rows] == at])[: ROWS // len(shown)] for at in shown)
    rows = np.sort(np.concatenate(list(each)))
    classes, chances = probabilities(table, table.model, rows)
    clock = map(datetime.fromtimestamp, table.moments()[rows].tolist())
    hours = np.array([at.hour + at.minute / 60 + at.second / 3600 for at in clock])
    edges = np.linspace(hours.min(), max(hours.max(), hours.min() + SHORTEST), PERIODS + 1)
    counts = np.zeros((len(shown), PERIODS, len(classes)), np.int64)
    periods = (edges.searchsorted(hours, "right") - 1).clip(max=PERIODS - 1)
    np.add.at(counts, (shown.searchsorted(cameras[rows]), periods, chances.argmax(axis=1)), 1)
    return Days(
        cameras=[names[at] for at in shown],
        classes=classes,
        edges=edges,
        counts=counts,
        are_dated=bool(table.states_start[table.sources[rows]].all()),
    )
