"""The features of many segments as one lazy matrix."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from framesift.storage.arrays import CHUNK_ROWS, read_array
from framesift.storage.files import Folder

READERS = 8  # threads, to hide S3's latency


@dataclass(frozen=True, eq=False)
class Features:
    """Indexing by rows reads nothing and gives a small object, fit to send to a worker.

    `np.asarray` reads.
    """

    folder: Folder
    dim: int
    names: np.ndarray  # of segments
    segments: np.ndarray  # for each row, a position in `names`
    offsets: np.ndarray  # for each row, its row in that segment

    dtype = np.dtype(np.float16)
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets), self.dim

    def __getitem__(self, rows: slice | np.ndarray) -> "Features":
        used, segments = np.unique(self.segments[rows], return_inverse=True)
        return Features(self.folder, self.dim, self.names[used], segments, self.offsets[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        values = np.empty(self.shape, dtype or self.dtype)
        order = np.lexsort((self.offsets, self.segments))
        apart = (np.diff(self.segments[order]) > 0) | (np.diff(self.offsets[order]) > CHUNK_ROWS)
        # Cutting long runs too keeps a sparse pick from reading a whole segment at once.
        apart |= np.diff(self.offsets[order] // (8 * CHUNK_ROWS)) > 0

        def read_run(run: np.ndarray) -> None:
            offsets, name = self.offsets[run], self.names[self.segments[run[0]]]
            span = slice(int(offsets[0]), int(offsets[-1]) + 1)
            values[run] = read_array(self.folder, f"{name}/features", span)[offsets - span.start]

        if len(order):
            with ThreadPoolExecutor(READERS) as threads:
                list(threads.map(read_run, np.split(order, np.flatnonzero(apart) + 1)))
        return values
