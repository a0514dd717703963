"""The features of many segments as one lazy matrix."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from framesift.storage.arrays import THREADS, open_array
from framesift.storage.files import Folder

# Rows that lie closer are read in one request, with what is between them.
GAP_BYTES, LOCAL_GAP_BYTES = 2**20, 2**18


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
        return Features(self.folder, self.dim, self.names, self.segments[rows], self.offsets[rows])

    def leading(self, columns: int) -> "Features":
        """Return the first columns alone."""
        return replace(self, dim=min(self.dim, columns))

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel as runs of consecutive rows, with only the names that those need."""
        goes_on = (np.diff(self.segments) == 0) & (np.diff(self.offsets) == 1)
        firsts = np.flatnonzero(np.r_[True, ~goes_on][: len(self.offsets)])
        used, segments = np.unique(self.segments[firsts], return_inverse=True)
        runs = segments, self.offsets[firsts], np.diff(firsts, append=len(self.offsets))
        return _from_runs, (self.folder, self.dim, self.names[used], *runs)

    @property
    def is_local(self) -> bool:
        """Whether small reads are cheap."""
        return self.folder.is_local

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        values = np.empty(self.shape, dtype or self.dtype)
        order = np.argsort(self.segments.astype(np.int64) << 32 | self.offsets, kind="stable")
        row_bytes = self.dtype.itemsize * max(self.dim, 1)
        gap = (LOCAL_GAP_BYTES if self.is_local else GAP_BYTES) // row_bytes
        apart = (np.diff(self.segments[order]) > 0) | (np.diff(self.offsets[order]) > gap)

        def read_run(run: np.ndarray) -> None:
            offsets, name = self.offsets[run], self.names[self.segments[run[0]]]
            start, done = int(offsets[0]), 0
            array = open_array(self.folder, f"{name}/features")
            if not self.folder.is_local and array.shape[0] <= gap:
                values[run] = _small_array(self.folder.url, array.name)[offsets, : self.dim]
                return
            for piece in array.pieces(start, int(offsets[-1]) + 1):
                upto = int(offsets.searchsorted(start + len(piece)))
                wanted = _sliced(offsets[done:upto] - start)
                values[_sliced(run[done:upto])] = piece[wanted, : self.dim]
                start, done = start + len(piece), upto

        runs = np.split(order, np.flatnonzero(apart) + 1) if len(order) else []
        with ThreadPoolExecutor(THREADS) as threads:
            list((threads.map if len(runs) > 2 or not self.is_local else map)(read_run, runs))
        return values


def _from_runs(
    folder: Folder,
    dim: int,
    names: np.ndarray,
    segments: np.ndarray,
    offsets: np.ndarray,
    lengths: np.ndarray,
) -> Features:
    shifts = np.repeat(offsets - (lengths.cumsum() - lengths), lengths)
    return Features(folder, dim, names, segments.repeat(lengths), shifts + np.arange(len(shifts)))


@lru_cache(64)
def _small_array(url: str, name: str) -> np.ndarray:
    """Each job of each pass wants a few rows of every small segment. One request serves all."""
    return open_array(Folder(url), name).read()


def _sliced(rows: np.ndarray) -> slice | np.ndarray:
    """Consecutive rows copy faster as a slice."""
    is_run = len(rows) and (np.diff(rows) == 1).all()
    return slice(rows[0], rows[-1] + 1) if is_run else rows
