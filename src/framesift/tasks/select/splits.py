"""Keep training and testing apart. Frames close in time are near-copies, so they stay together."""

from dataclasses import dataclass

import numpy as np

from framesift.storage.records import MICROSECONDS, Stretch
from framesift.storage.table import SampleTable

BLOCKS = 20  # of a video that is cut
SHORTEST_BLOCK = 10 * MICROSECONDS  # unless that leaves fewer than four
GAP = 0.2  # the share at the end of each block that neither side uses
TEST_SHARE, VALIDATION_SHARE = 0.3, 0.2


@dataclass(frozen=True)
class Groups:
    """Some samples, each in a whole source, a block of a video's time, or a table's row."""

    rows: np.ndarray  # in the table; those in a gap are left out
    numbers: np.ndarray  # each row's group, from 0
    lengths: np.ndarray  # of each row's block in microseconds, or 0 for a whole source
    noun: str  # what the groups are, for people

    def stretch(self, table: SampleTable, position: int) -> Stretch:
        """Return the group of one of the rows, with the gaps on both its sides."""
        row, length = self.rows[position], int(self.lengths[position])
        source = table.source_id(table.sources[row])
        if not length:
            return Stretch(source, 0, None)
        start = int(table.times[row]) // length * length
        return Stretch(source, max(0, start - int(GAP * length)), start + length)


def grouped(table: SampleTable, rows: np.ndarray, cut_videos: bool) -> Groups:
    """`rows` are in order. Without `cut_videos`, each video is one group."""
    used, firsts, sources = np.unique(table.sources[rows], return_index=True, return_inverse=True)
    kinds = table.kinds[used].astype(str)
    times = table.times[rows]
    spans = np.maximum.reduceat(times, firsts) + 1 if len(rows) else times
    lengths = np.maximum(-(-spans // BLOCKS), np.minimum(SHORTEST_BLOCK, -(-spans // 4)))
    is_cut = np.isin(kinds, ["video", "stream"]) & cut_videos
    lengths = np.where(kinds == "features", MICROSECONDS, lengths * is_cut)[sources]
    blocks, within = np.divmod(times, np.where(lengths, lengths, times.max(initial=0) + 1))
    kept = ~is_cut[sources] | (within <= (1 - GAP) * lengths)
    numbers = np.unique((sources << 40 | blocks)[kept], return_inverse=True)[1]
    nouns = {"features": "rows", "image": "images"}
    names = {nouns.get(kind, "blocks of time" if cut_videos else "videos") for kind in set(kinds)}
    return Groups(rows[kept], numbers, lengths[kept], " and ".join(sorted(names)))


def stratified_order(groups: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """Return each row's place in an order of the groups, which are numbered from 0.

    Groups are sorted by the rarest class in them, and then at random. So whatever takes evenly
    spaced places gets its share of each class.
    """
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
    rarest = np.full(groups.max() + 1, len(rarity))
    np.minimum.at(rarest, groups, rarity[labels])
    return np.argsort(np.lexsort((np.random.default_rng(seed).random(len(rarest)), rarest)))[groups]


def for_testing(groups: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """Return whether each row is for testing. Needs two groups."""
    places, total = stratified_order(groups, labels, seed), groups.max() + 1
    count = max(1, round(TEST_SHARE * total))
    start = np.random.default_rng([seed, 1]).random()
    return np.isin(places, ((np.arange(count) + start) * total / count).astype(int))


def for_validation(table: SampleTable, rows: np.ndarray) -> np.ndarray:
    """Return about a fifth of some rows: whole sources, or the last frames of the only one.

    Sources go by their ids, which are digests, so the split changes little as labels are added.
    """
    keys, sources, sizes = np.unique(
        table.source_keys[table.sources[rows]], return_inverse=True, return_counts=True
    )
    wanted = max(1, round(VALIDATION_SHARE * len(rows)))
    if len(keys) < 2:
        return rows[max(1, len(rows) - wanted) :]
    is_taken = np.zeros(len(keys), bool)
    for source, size in enumerate(sizes.tolist()):
        if size <= wanted:
            is_taken[source], wanted = True, wanted - size
    is_taken[sizes.argmin()] |= not is_taken.any()
    return rows[is_taken[sources]]
