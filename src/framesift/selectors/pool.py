"""The pool: a feature matrix of any size and kind, read by blocks."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from framesift.selectors.checks import require_finite
from framesift.selectors.scaling import PAST_FLOAT16, Scaling, widened

T = TypeVar("T")
FanOut = Callable[..., Iterable[Any]]  # called like the built-in map

GATHER_BYTES = 600 * 2**20  # a pool up to this size in float32 is held in memory
BLOCK_VALUES = 2**20  # a block stays in the processor's cache
JOB_VALUES = 2**24  # read at once
MOST_THREADS = 4


@dataclass(frozen=True)
class Block:
    """Consecutive rows of the pool."""

    start: int
    raw: np.ndarray
    scaling: Scaling | None

    def rows(self, out: np.ndarray | None = None) -> np.ndarray:
        if self.scaling:
            return self.scaling.unit(self.raw, out)
        return self.raw if out is None else np.positive(self.raw, out=out)

    def centred(self) -> np.ndarray:
        return self.scaling.centred(self.raw) if self.scaling else self.raw


@dataclass(frozen=True)
class Pool:
    features: Any
    fan_out: FanOut = map
    scaling: Scaling | None = None  # None where the features are to be taken as they are

    @classmethod
    def of(cls, features: Any, fan_out: FanOut = map) -> "Pool":
        """Check every row and find the centre, in one pass."""
        raw = cls(features, _on_threads if fan_out is map else fan_out)
        sums, largest = zip(*raw.map(measure_block), strict=True)
        centre = np.array(sums, np.float64).sum(axis=0) / len(raw)
        return cls(features, fan_out, Scaling(centre, max(largest)))

    def __len__(self) -> int:
        return int(self.features.shape[0])

    @property
    def dim(self) -> int:
        return int(self.features.shape[1])

    @property
    def _block_rows(self) -> int:
        """It follows from the pool's shape alone, so no result depends on chunks or workers."""
        return max(256, min(len(self) // 8, BLOCK_VALUES // self.dim))

    def spans(self) -> list[slice]:
        """Return the rows of each job: some whole blocks."""
        rows = min(len(self) // 8, JOB_VALUES // self.dim)
        step = max(1, rows // self._block_rows) * self._block_rows
        return [slice(start, min(start + step, len(self))) for start in range(0, len(self), step)]

    def map(self, function: Callable[..., T], *columns: np.ndarray, **fixed: Any) -> Iterable[T]:
        """Call `function(block, *its part of each column, **fixed)` on every block, in order."""
        spans = self.spans()
        job = _Job(partial(function, **fixed), self._block_rows, self.scaling)
        parts = [[column[span] for span in spans] for column in columns]
        unread = (self._unread(span) for span in spans)
        return chain.from_iterable(self.fan_out(job, [s.start for s in spans], unread, *parts))

    def per_row(self, function: Callable[..., Any], *columns: np.ndarray, **fixed: Any) -> Any:
        """As `map`, for a function that gives a result for each row."""
        return np.concatenate(list(self.map(function, *columns, **fixed)))

    def block_of(self, indices: np.ndarray) -> Block:
        if not len(indices):
            return Block(0, np.empty((0, self.dim), np.float32), None)
        if isinstance(self.features, np.ndarray):
            return Block(0, self.features[indices], self.scaling)
        ordered, places = np.unique(indices, return_inverse=True)
        return Block(0, np.asarray(self.features[ordered])[places], self.scaling)

    def take(self, indices: np.ndarray) -> np.ndarray:
        """Return some rows, centred and L2-normalised."""
        return self.block_of(indices).rows()

    @cached_property
    def gathered(self) -> "Pool":
        """The same unit rows in this process's memory, if they fit, for work of many passes."""
        if 4 * len(self) * self.dim > GATHER_BYTES:
            return self
        rows = np.empty(self.features.shape, np.float32)

        def fill(block: Block) -> None:
            block.rows(out=rows[block.start : block.start + len(block.raw)])

        list(replace(self, fan_out=_on_threads).map(fill))
        return Pool(rows)

    def _unread(self, span: slice) -> Any:
        # Slicing a Zarr array would read it here, and not where the job runs.
        return (
            _Slice(self.features, span) if hasattr(self.features, "oindex") else self.features[span]
        )


@dataclass(frozen=True)
class _Slice:
    array: Any
    span: slice

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.array[self.span], dtype)


class _Job:
    """Reads its rows where it runs, and works through them block by block."""

    def __init__(self, function: partial[Any], step: int, scaling: Scaling | None) -> None:
        self._function, self._step, self._scaling = function, step, scaling
        self.__name__ = function.func.__name__  # what Dask's dashboard calls it

    def __call__(self, start: int, unread: Any, *columns: np.ndarray) -> list[Any]:
        # A block that is read by itself is still in the cache when it is worked on.
        raw = unread if getattr(unread, "is_local", False) else np.asarray(unread)
        return [
            self._function(
                Block(start + at, np.asarray(raw[at : at + self._step]), self._scaling),
                *(column[at : at + self._step] for column in columns),
            )
            for at in range(0, raw.shape[0], self._step)
        ]


def _on_threads(function: Callable[..., T], *columns: Iterable[Any]) -> list[T]:
    """For a pass with no matrix product, which would otherwise use one core."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as threads:
        return list(threads.map(function, *columns))


def measure_block(block: Block) -> tuple[np.ndarray, float]:
    """Return each column's sum, and the largest absolute value."""
    rows = widened(block.raw)
    largest = float(np.maximum(rows.max(), -rows.min()))
    if largest < PAST_FLOAT16:
        return rows.sum(axis=0), largest
    require_finite(block.raw, "features", block.start)
    return rows.sum(axis=0, dtype=np.float64), largest
