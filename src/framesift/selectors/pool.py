"""The pool: a feature matrix of any size and kind, read by blocks."""

from collections.abc import Callable, Iterable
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


@dataclass(frozen=True)
class Block:
    """Consecutive rows of the pool."""

    start: int
    raw: np.ndarray
    scaling: Scaling | None

    def rows(self) -> np.ndarray:
        return self.scaling.unit(self.raw) if self.scaling else self.raw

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
        raw = cls(features, fan_out)
        sums, lows, highs = zip(*raw.map(measure_block), strict=True)
        low, high = np.min(lows, axis=0), np.max(highs, axis=0)
        centre = np.clip(np.sum(sums, axis=0) / len(raw), low, high)
        spread = float(max((high - centre).max(), (centre - low).max()))
        return replace(raw, scaling=Scaling(centre, spread))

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
        ordered, places = np.unique(indices, return_inverse=True)
        raw = np.asarray(self.features[ordered])
        return Block(0, raw if np.array_equal(ordered, indices) else raw[places], self.scaling)

    def take(self, indices: np.ndarray) -> np.ndarray:
        """Return some rows, centred and one long."""
        return self.block_of(indices).rows()

    @cached_property
    def gathered(self) -> "Pool":
        """The same unit rows in this process's memory, if they fit, for work of many passes."""
        if 4 * len(self) * self.dim > GATHER_BYTES:
            return self
        rows = np.empty(self.features.shape, np.float32)

        def fill(block: Block) -> None:
            rows[block.start : block.start + len(block.raw)] = block.rows()

        list(replace(self, fan_out=map).map(fill))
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
        raw = np.asarray(unread)
        return [
            self._function(
                Block(start + at, raw[at : at + self._step], self._scaling),
                *(column[at : at + self._step] for column in columns),
            )
            for at in range(0, len(raw), self._step)
        ]


def measure_block(block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each column's sum, least value and greatest value."""
    rows = widened(block.raw)
    low, high = rows.min(axis=0), rows.max(axis=0)
    if not np.abs([low, high]).max() < PAST_FLOAT16:
        require_finite(block.raw, "features", block.start)
    return rows.sum(axis=0, dtype=np.float64), low, high
