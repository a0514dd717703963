"""The pool: a feature matrix of any size, read by blocks, centred and scaled to unit rows.

Raw embeddings all point much the same way, which leaves a determinant nothing to work with.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from framesift.selectors.checks import require_finite
from framesift.selectors.coding_rate import squared_norms

T = TypeVar("T")
FanOut = Callable[..., Iterable[Any]]  # called like the built-in map

GATHER_BYTES = 600 * 2**20  # a pool up to this size in float32 is held in memory
BLOCK_VALUES = 2**21


@dataclass(frozen=True)
class Scaling:
    """Subtract the pool's mean, then make each row one long. A row at the mean stays zero."""

    centre: np.ndarray
    spread: float  # the largest distance of a value from its column's mean

    def __call__(self, raw: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        rows = np.empty(raw.shape, np.float32) if out is None else out
        precision = np.promote_types(raw.dtype, np.float32)
        centred = np.subtract(raw, self.centre.astype(precision), dtype=precision)
        if not 1e-12 < self.spread < 1e12:  # the squares would leave float32's range
            centred /= self.spread or 1
        lengths = np.sqrt(squared_norms(centred))
        return np.multiply(centred, 1 / np.where(lengths > 0, lengths, 1)[:, None], out=rows)


@dataclass(frozen=True)
class Block:
    """Consecutive rows of the pool. A lazy array's rows are read where the block is used."""

    start: int
    values: Any
    scaling: Scaling | None

    def rows(self) -> np.ndarray:
        values = np.asarray(self.values)
        return self.scaling(values) if self.scaling else values


@dataclass(frozen=True)
class Pool:
    features: Any
    fan_out: FanOut = map
    scaling: Scaling | None = None  # None once the features are scaled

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

    def spans(self) -> list[slice]:
        """Cut by the pool's shape alone, so that no result depends on chunks or workers."""
        step = max(256, min(len(self) // 8, BLOCK_VALUES // self.dim))
        return [slice(start, min(start + step, len(self))) for start in range(0, len(self), step)]

    def map(self, function: Callable[..., T], *columns: np.ndarray) -> Iterable[T]:
        """Call `function(block, *its part of each column)` on every block, in order."""
        spans = self.spans()
        blocks = (Block(span.start, self.features[span], self.scaling) for span in spans)
        parts = [[column[span] for span in spans] for column in columns]
        return self.fan_out(function, blocks, *parts)

    def per_row(self, function: Callable[..., Any], *columns: np.ndarray, **fixed: Any) -> Any:
        """As `map`, for a function that gives a result for each row."""
        return np.concatenate(list(self.map(partial(function, **fixed), *columns)))

    def take(self, indices: np.ndarray) -> np.ndarray:
        if not len(indices):
            return np.empty((0, self.dim), np.float32)
        ordered, places = np.unique(indices, return_inverse=True)
        return Block(0, self.features[ordered], self.scaling).rows()[places]

    def gathered(self) -> "Pool":
        """Return the same pool in this process's memory, if it fits, for work of many passes."""
        if self.scaling is None or 4 * len(self) * self.dim > GATHER_BYTES:
            return self
        rows = np.empty(self.features.shape, np.float32)
        for span in self.spans():
            self.scaling(np.asarray(self.features[span]), out=rows[span])
        return Pool(rows)


def measure_block(block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each column's sum, least value and greatest value."""
    rows = block.rows()
    rows = rows.astype(np.promote_types(rows.dtype, np.float32), copy=False)
    low, high = rows.min(axis=0), rows.max(axis=0)
    if not np.isfinite([low, high]).all():
        require_finite(rows, "features", block.start)
    return rows.sum(axis=0, dtype=np.float64), low, high
