"""Packets, which are samples chosen together, as the rows of a pool (RD-DPP, Eq. 19)."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, update_wrapper
from typing import Any, TypeVar

import numpy as np

from framesift.selectors.geometry import squared_norms
from framesift.selectors.pool import Pool

T = TypeVar("T")

SAMPLES_AT_ONCE = 4096


@dataclass(frozen=True)
class _Batch:
    samples: Pool
    places: np.ndarray  # in `samples`, packet after packet
    classes: np.ndarray
    sizes: np.ndarray

    def call(self, function: Callable[..., T]) -> T:
        return function(self.samples.take(self.places), self.classes, self.sizes)


class Packets:
    """A lazy matrix. A packet's row is its class-wise means, concatenated and L2-normalised.

    Where classes are not known, the row is the packet's plain mean.
    """

    dtype = np.dtype(np.float32)

    def __init__(self, samples: Pool, numbers: np.ndarray, classes: np.ndarray) -> None:
        """`numbers` is each sample's packet, from 0 with none left out."""
        self._samples, self._classes = samples, classes
        self.sizes = np.bincount(numbers)
        self._order = np.argsort(numbers, kind="stable")
        self._starts = self.sizes.cumsum() - self.sizes
        self._names = np.unique(classes)
        self.shape = len(self.sizes), len(self._names) * samples.dim

    def samples_of(self, packets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and the classes of their samples, packet after packet."""
        members = self._members(packets)
        return self._samples.gathered.take(members), self._classes[members]

    def map(self, function: Callable[..., T], **fixed: Any) -> Iterable[T]:
        """Call `function(rows, classes, sizes, **fixed)` on batches of packets, in order.

        Each job reads its samples where it runs.
        """
        pool = self._samples.gathered if self._samples.fan_out is map else self._samples

        def unread(packets: np.ndarray) -> _Batch:
            rows, places = np.unique(members := self._members(packets), return_inverse=True)
            samples = Pool(pool.features[rows], scaling=pool.scaling)
            return _Batch(samples, places, self._classes[members], self.sizes[packets])

        job = update_wrapper(partial(_Batch.call, function=partial(function, **fixed)), function)
        return pool.fan_out(job, map(unread, self.batches(np.arange(len(self.sizes)))))

    def batches(self, packets: np.ndarray) -> Iterator[np.ndarray]:
        """Cut some packets into runs whose samples fit in memory."""
        batch = self.sizes[packets].cumsum() // SAMPLES_AT_ONCE
        return iter(np.split(packets, np.flatnonzero(np.diff(batch)) + 1))

    def __getitem__(self, packets: slice | np.ndarray) -> np.ndarray:
        packets = np.arange(self.shape[0])[packets]
        return np.concatenate([self._rows(batch) for batch in self.batches(packets)])

    def _members(self, packets: np.ndarray) -> np.ndarray:
        sizes = self.sizes[packets]
        shifts = np.repeat(self._starts[packets] - (sizes.cumsum() - sizes), sizes)
        return self._order[shifts + np.arange(sizes.sum())]

    def _rows(self, packets: np.ndarray) -> np.ndarray:
        rows, classes = self.samples_of(packets)
        cells = np.repeat(np.arange(len(packets)), self.sizes[packets]) * len(self._names)
        cells += self._names.searchsorted(classes)
        order = np.argsort(cells, kind="stable")
        filled, starts, counts = np.unique(cells[order], return_index=True, return_counts=True)
        means = np.zeros((len(packets) * len(self._names), rows.shape[1]), np.float32)
        means[filled] = np.add.reduceat(rows[order], starts) / counts[:, None]
        joined = means.reshape(len(packets), -1)
        lengths = np.sqrt(squared_norms(joined))
        return joined / np.where(lengths > 0, lengths, 1)[:, None]
