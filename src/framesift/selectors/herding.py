"""Uncertainty herding (after Bae et al., ICLR 2025): pick the x that maximises

    u_x^¼ · Σ_t w_t u_t · max(0, k(x, t) − max_chosen k(s, t))

over the rows t of a sample, where u is the model's uncertainty and w the row's weight. Gains only
fall, so only the largest are recomputed after a pick.

A group of near-duplicates weighs the square root of its size, so that hours of empty road do not
dominate. Where every label is known, the kernel is zero between classes.
"""

import numpy as np

from framesift.selectors.geometry import (
    NEAR_COPY,
    nearest_distances,
    squared_distances,
    squared_norms,
)
from framesift.selectors.round import Round
from framesift.selectors.sample_space import SampleSpace

NEAR_DUPLICATE = 0.01  # a squared distance; that of two unrelated rows is about 2
WIDTH = 2  # the kernel's width, in median squared distances to the nearest pick
OWN_UNCERTAINTY = 0.25  # the power of a candidate's own uncertainty
LEAST_GAIN = 1e-3  # a gain below this share of what is covered is noise
REFRESH = 64  # stale gains recomputed at once
CHUNK = 512


class Herd:
    def __init__(
        self,
        now: Round,
        rows: np.ndarray,
        counts: np.ndarray,
        uncertainty: np.ndarray,
        classes: np.ndarray,
    ) -> None:
        """`rows` is the sample, and `counts` how many of the pool's rows each stands for."""
        self._pool, self._ledger, self._rows, self._counts = now.pool, now.ledger, rows, counts
        self._classes = classes
        self._is_uncertain = (uncertainty[rows] > 0.5) & (np.ptp(uncertainty[rows]) > 0)
        self._space = SampleSpace(now.pool.block_of(rows).centred())
        self._points = self._space.points
        self._mapped = self._space.whitened(self._points)

        tempered = counts / np.sqrt(self._group_sizes())
        weights = tempered * uncertainty[rows] * now.ledger.priority[rows]
        self._weights = (weights / weights.sum()).astype(np.float32)
        self._factors = uncertainty[rows] ** OWN_UNCERTAINTY * now.ledger.worth[rows]

        chosen = now.ledger.chosen
        self._width = 2 * squared_norms(self._mapped - self._mapped.mean(axis=0)).mean()
        if len(chosen) > 1:
            nearest = nearest_distances(self._mapped, self._space.whitened(self._points_of(chosen)))
            self._width = WIDTH * np.quantile(nearest, 0.5, weights=tempered, method="inverted_cdf")
        self._width = np.float32(max(self._width, NEAR_DUPLICATE))
        self._kernel = self._similarities(rows, self._mapped)
        self._covered = np.zeros(len(rows), np.float32)
        self._owners = np.full(len(rows), -1)  # the place among the chosen of each nearest pick
        self._is_copy = np.zeros(len(rows), bool)
        self._known = 0  # how many of the chosen rows are in those two

    def pick(self, most: int, *, stop_early: bool = False) -> list[int]:
        """Take `most` rows, unless too few are worth taking. Return their places in the round."""
        ledger, first = self._ledger, len(self._ledger.picks)
        self._add_picks(ledger.chosen[self._known :])
        gains = np.full(len(self._rows), np.inf)
        while len(ledger.picks) < first + most and not ledger.done:
            gains[self._is_copy | ~ledger.open[self._rows]] = -1
            fresh = gains < 0
            while not fresh[best := gains.argmax()]:
                batch = min(len(gains), CHUNK if gains[best] == np.inf else REFRESH)
                stale = np.argpartition(np.where(fresh, 1, -gains), batch - 1)[:batch]
                stale = stale[~fresh[stale]]
                lifts = self._kernel[stale] - self._covered
                gains[stale] = (
                    np.maximum(lifts, 0, out=lifts) @ self._weights * self._factors[stale]
                )
                fresh[stale] = True
            gain = gains[best] / self._factors[best]
            if gain <= (LEAST_GAIN * float(self._weights @ self._covered) if stop_early else 0):
                break
            note = ", and the model is unsure of it" if self._is_uncertain[best] else ""
            ledger.take(self._rows[best], gain, note)
            self._cover(self._kernel[[best]], self._points[[best]])
        return list(range(first, len(ledger.picks)))

    def explain(self, places: list[int]) -> None:
        """Say of some picks how many rows have no nearer pick, now that all are made."""
        earlier, owned = self._known - len(self._ledger.picks), self._owners >= 0
        counts = np.bincount(self._owners[owned], self._counts[owned], self._known).round()
        for place in places:
            count = int(counts[earlier + place])
            what = f"{count:,} similar frames" if count > 1 else "itself alone"
            self._ledger.prefix_reason(place, f"stands for {what}")

    def _add_picks(self, picks: np.ndarray) -> None:
        all_points = self._points_of(picks)
        for start in range(0, len(picks), CHUNK):
            some, points = picks[start : start + CHUNK], all_points[start : start + CHUNK]
            self._cover(self._similarities(some, self._space.whitened(points)), points)

    def _cover(self, similarities: np.ndarray, points: np.ndarray) -> None:
        nearer = np.flatnonzero((best := similarities.max(axis=0)) > self._covered)
        self._owners[nearer] = self._known + similarities[:, nearer].argmax(axis=0)
        self._covered[nearer] = best[nearer]
        self._is_copy |= nearest_distances(self._points, points) < NEAR_COPY
        self._known += len(points)

    def _points_of(self, rows: np.ndarray) -> np.ndarray:
        return self._space.soft_normalised(self._pool.block_of(rows).centred())

    def _similarities(self, rows: np.ndarray, mapped: np.ndarray) -> np.ndarray:
        kernel = squared_distances(mapped, self._mapped)
        kernel *= -1 / self._width
        np.exp(kernel, out=kernel)
        if (classes := self._classes[self._rows]).max() >= 0:
            kernel *= self._classes[rows, None] == classes
        return kernel

    def _group_sizes(self) -> np.ndarray:
        """Return how many of the pool's rows are near-duplicates of each, itself included."""
        counts, sizes = self._counts.astype(np.float32), []
        for start in range(0, len(counts), CHUNK):
            near = squared_distances(self._points[start : start + CHUNK], self._points)
            sizes.append(np.less(near, NEAR_DUPLICATE, out=near) @ counts)
        return np.maximum(np.concatenate(sizes) - counts, 0) + 1
