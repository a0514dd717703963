"""A snapshot's samples as columns, ordered by source name and then by time.

The order does not depend on how or when the samples were ingested, so neither do the picks.
"""

import re
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from framesift.storage.arrays import METADATA, THREADS, open_array
from framesift.storage.features import Features
from framesift.storage.layouts import KEY, categories, id_key, recoded
from framesift.storage.records import (
    MICROSECONDS,
    MILLISECOND,
    SOURCE_ID_LENGTH,
    Naming,
    Part,
    Source,
)
from framesift.storage.segments import ARRAYS
from framesift.storage.snapshot import Snapshot

SAMPLE_ID = re.compile(rf"([0-9a-f]{{{SOURCE_ID_LENGTH}}})-(\d{{8,12}})")
FOREVER = 2**62  # stands for the end of a source


def sample_id(source_id: str, time: int) -> str:
    return f"{source_id}-{time // MILLISECOND:08d}"


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the numbers of some ranges, one range after another."""
    return np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())


class Samples:
    def __init__(
        self, snapshot: Snapshot, only: Collection[str] | None = None, *, by_name: bool = True
    ) -> None:
        """Read the times of all samples, or `only` of those from some source ids.

        Without `by_name`, sources go by their ids, which saves reading and sorting their names.
        """
        self.snapshot, self.only = snapshot, only
        self.registered, self._sorted_keys, owners, stored = _stored_rows(snapshot, only)
        self.source_keys: np.ndarray = self._sorted_keys
        self._numbers = np.arange(len(self._sorted_keys), dtype=np.int32)  # of the sorted keys
        if by_name:
            ranks = pc.sort_indices(self._of_sources(Naming, "url")["url"]).to_numpy()
            self._numbers, self.source_keys = (
                ranks.argsort().astype(np.int32),
                self.source_keys[ranks],
            )

        sources, times = self._numbers[owners], _integers(stored, "time")

        # The sources lie end to end on one clock, so that one search finds any sample.
        self._lengths = np.zeros(len(self._numbers), np.int64)
        np.maximum.at(self._lengths, sources, (times // MILLISECOND + 1) * MILLISECOND)
        self._origins = self._lengths.cumsum() - self._lengths
        clock = self._origins[sources] + times
        rows = np.argsort(clock, kind="stable")
        # Ingests that race at different rates can both store a frame. Either copy will do.
        rows = rows[np.diff(clock[rows] // MILLISECOND, prepend=-1) > 0]
        self.sources: np.ndarray = sources[rows]  # positions in `source_keys`
        self.times: np.ndarray = times[rows]
        self.features = stored[rows]

    def __len__(self) -> int:
        return len(self.times)

    def column(self, key: str) -> np.ndarray:
        """Read another of the segments' integer arrays. It is −1 where a segment has none."""
        return _integers(self.features, key)

    @cached_property
    def origins(self) -> np.ndarray:
        """Each sample's own row or, if nothing had changed, that of the frame that it repeats."""
        times = self.column("origin")
        rows = self.rows_at(self.source_keys[self.sources], times)
        return np.where((times >= 0) & (rows >= 0), rows, np.arange(len(self)))

    @cached_property
    def junk(self) -> np.ndarray:
        """Each sample's code of `media.junk_causes`. 0: it is no junk. −1: unchecked."""
        return self.column("junk").astype(np.int8)

    def source_id(self, number: int) -> str:
        return f"{self.source_keys[number]:0{SOURCE_ID_LENGTH}x}"

    @cached_property
    def source_ids(self) -> list[str]:
        return list(map(self.source_id, range(len(self.source_keys))))

    @cached_property
    def source_names(self) -> list[str]:
        return self._of_sources(Naming, "url")["url"].to_pylist()

    @cached_property
    def kinds(self) -> np.ndarray:
        """Each source's kind."""
        names, numbers = categories(self._described["kind"])
        return np.array(names, object)[numbers]

    def kind_counts(self) -> dict[str, int]:
        names, numbers = categories(self._described["kind"])
        return {names[at]: count for at, count in enumerate(np.bincount(numbers).tolist()) if count}

    @cached_property
    def durations(self) -> np.ndarray:
        return self._timing["duration"].to_numpy()

    @property
    def states_start(self) -> np.ndarray:
        """Whether each source's start is known, and not guessed from its file's date."""
        return self._timing["started"].is_valid().to_numpy()

    def moments(self) -> np.ndarray:
        """Return when each sample was recorded, in seconds since 1970."""
        started, modified = (self._timing[key].cast(pa.int64()) for key in ("started", "modified"))
        starts = pc.coalesce(started, pc.subtract(modified, self.durations)).to_numpy()
        return (starts[self.sources] + self.times) / MICROSECONDS

    @cached_property
    def source_cameras(self) -> tuple[list[str], np.ndarray]:
        """The cameras' names, and each source's position among them."""
        named, of_named = categories(self._described["camera"])
        folders, of_folders = categories(self._of_sources(Naming, "folder")["folder"])
        numbers = np.where(of_named < len(named) - 1, of_named, len(named) + of_folders)
        used = np.flatnonzero(np.bincount(numbers))
        names, places = np.unique(np.array(named + folders, object)[used], return_inverse=True)
        return names.tolist(), places[used.searchsorted(numbers)]

    def cameras(self) -> tuple[list[str], np.ndarray]:
        """Return the cameras' names, and each sample's position among them."""
        return self.source_cameras[0], self.source_cameras[1][self.sources]

    def numbers_of(self, keys: np.ndarray) -> np.ndarray:
        """Return each source's position, or −1."""
        if not len(self._sorted_keys):
            return np.full(len(keys), -1)
        ranks = self._sorted_keys.searchsorted(keys).clip(max=len(self._sorted_keys) - 1)
        return np.where(self._sorted_keys[ranks] == keys, self._numbers[ranks], -1)

    def bounds(
        self, keys: np.ndarray, starts: np.ndarray, ends: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the first row of each stretch of a source, and the row after its last."""
        numbers, rows = self.numbers_of(keys), np.zeros((2, len(keys)), np.int64)
        known = np.flatnonzero(numbers >= 0)
        origins, lengths = self._origins[numbers[known]], self._lengths[numbers[known]]
        for edge, times in zip(rows, (starts, ends), strict=True):
            edge[known] = self._clock.searchsorted(origins + times[known].clip(0, lengths))
        return rows[0], rows[1]

    def rows_between(self, source_id: str, start: int = 0, end: int | None = None) -> slice:
        times = np.array([[start], [FOREVER if end is None else min(end, FOREVER)]])
        (first,), (stop,) = self.bounds(np.array([id_key(source_id)], np.uint64), *times)
        return slice(int(first), int(stop))

    def locate(self, sample_ids: Iterable[str]) -> np.ndarray:
        """Return each sample's row, or −1."""
        matches = list(map(SAMPLE_ID.fullmatch, sample_ids))
        keys = np.array([id_key(match[1]) if match else 0 for match in matches], np.uint64)
        starts = np.array([int(match[2]) if match else -1 for match in matches], np.int64)
        return self.rows_at(keys, starts * MILLISECOND)

    def rows_at(self, keys: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Return the row of the sample in each time's millisecond, or −1."""
        starts = times // MILLISECOND * MILLISECOND
        firsts, stops = self.bounds(keys, starts, starts + MILLISECOND)
        return np.where(stops > firsts, firsts, -1)

    def rows_with(self, sample_ids: Iterable[str]) -> np.ndarray:
        """As `locate`, less the samples that the store lacks."""
        rows = self.locate(sample_ids)
        return rows[rows >= 0]

    def mask_of(self, source_ids: Iterable[str] | None) -> np.ndarray:
        """Return whether each sample is from one of these sources. None means all."""
        if source_ids is None:
            return np.ones(len(self), bool)
        keys = np.fromiter(map(id_key, source_ids), np.uint64)
        return np.isin(self.source_keys, keys)[self.sources]

    def id_of(self, row: int) -> str:
        return sample_id(self.source_id(self.sources[row]), int(self.times[row]))

    def packet_end(self, row: int, length: int) -> int:
        return (int(self.times[row]) // length + 1) * length

    @cached_property
    def _clock(self) -> np.ndarray:
        return self._origins[self.sources] + self.times

    @cached_property
    def _described(self) -> pa.Table:
        return self._of_sources(Source, "kind", "camera")

    @cached_property
    def _timing(self) -> pa.Table:
        return self._of_sources(Source, "duration", "started", "modified")

    def _of_sources(self, kind: type, *columns: str) -> pa.Table:
        """Return some columns of each source's newest record."""
        newest, batches, start = np.zeros(len(self._numbers), np.int32), [], 0
        for batch in self.snapshot[kind].batches(columns, self.only):
            numbers = self.numbers_of(batch[KEY].to_numpy())
            rows = np.flatnonzero(numbers >= 0)
            np.maximum.at(newest, numbers[rows], (start + rows).astype(np.int32))
            batches.append(batch.select(columns))
            start += len(batch)
        return pa.concat_tables(batches).take(newest)


def _stored_rows(
    snapshot: Snapshot, only: Collection[str] | None
) -> tuple[int, np.ndarray, np.ndarray, Features]:
    """Return how many sources there are, the sorted keys of those with parts, and their rows.

    Each row comes with its source's position among those keys. A part that was made with other
    settings than its source has now gives no rows.
    """
    sources = snapshot[Source].scan(["settings"], only)
    keys, (settings, of_sources) = sources[KEY].to_numpy(), categories(sources["settings"])
    codes, segments = {name: code for code, name in enumerate(settings)}, list(snapshot.segments)
    numbers = {name: number for number, name in enumerate(segments)}
    has_parts, columns = np.zeros(len(keys), bool), []
    for parts in snapshot[Part].batches(["segment", "offset", "rows", "settings"], only):
        homes, owners = recoded(parts["segment"], numbers), keys.searchsorted(parts[KEY].to_numpy())
        has_parts[owners[homes >= 0]] = True
        is_current = (homes >= 0) & (recoded(parts["settings"], codes) == of_sources[owners])
        lengths = parts["rows"].to_numpy() * is_current
        offsets = spans(parts["offset"].to_numpy(), lengths)
        columns.append(np.array([owners.repeat(lengths), homes.repeat(lengths), offsets], np.int32))
    owners, homes, offsets = np.concatenate(columns, axis=1)
    dim = snapshot.embedder.dim if snapshot.embedder else 0
    stored = Features(snapshot.folder, dim, np.array(segments, object), homes, offsets)
    return len(keys), keys[has_parts], (has_parts.cumsum(dtype=np.int32) - 1)[owners], stored


def _integers(features: Features, key: str) -> np.ndarray:
    """Read an integer array of the segments at the rows of these features."""
    folder, values = features.folder, np.full(features.shape[0], -1, np.int64)
    order = np.argsort(features.segments, kind="stable")

    def read(rows: np.ndarray) -> None:
        name, offsets = (
            f"{features.names[features.segments[rows[0]]]}/{key}",
            features.offsets[rows],
        )
        if key in ARRAYS or folder.size(f"{name}/{METADATA}"):
            first = int(offsets.min())
            values[rows] = open_array(folder, name).read(first, offsets.max() + 1)[offsets - first]

    groups = np.split(order, np.flatnonzero(np.diff(features.segments[order])) + 1)
    with ThreadPoolExecutor(THREADS) as threads:
        list((map if folder.is_local else threads.map)(read, filter(len, groups)))
    return values
