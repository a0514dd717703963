"""The store's samples as columns, ordered by source name and then by time.

The order does not depend on how or when the samples were ingested, so neither do the picks.
"""

import re
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np

from framesift.storage.arrays import METADATA, THREADS, read_array
from framesift.storage.catalogue import Catalogue
from framesift.storage.features import Features
from framesift.storage.files import Folder
from framesift.storage.records import MICROSECONDS, Label
from framesift.storage.records import SOURCE_ID_LENGTH as SOURCE_ID_LENGTH
from framesift.storage.records import source_id_of as source_id_of
from framesift.storage.segments import ARRAYS

SAMPLE_ID = re.compile(rf"([0-9a-f]{{{SOURCE_ID_LENGTH}}})-(\d{{8,12}})")
MILLISECOND = 1000


@dataclass(frozen=True)
class Sample:
    id: str
    source: str  # a path or URL
    time: float  # seconds from the source's first frame
    label: str | None


def sample_id(source_id: str, time: int) -> str:
    return f"{source_id}-{time // MILLISECOND:08d}"


class SampleTable:
    def __init__(
        self, folder: Folder, catalogue: Catalogue, only: Collection[str] | None = None
    ) -> None:
        """Read the times of all samples, or `only` of those from some source ids."""
        self.catalogue = catalogue
        wanted = catalogue.sources if only is None else catalogue.sources.keys() & only
        segments = [s for s in catalogue.segments if any(p.source in wanted for p in s.parts)]
        parts = [part for segment in segments for part in segment.parts]
        self.source_ids = sorted({part.source for part in parts if part.source in wanted})
        self.source_ids.sort(key=catalogue.name_of)
        self.source_names = list(map(catalogue.name_of, self.source_ids))
        self._numbers = {source: number for number, source in enumerate(self.source_ids)}

        self._folder, self._rows = folder, {s.name: catalogue.rows[s.name] for s in segments}
        sizes = np.array(list(self._rows.values()), np.int64)
        times = self._stored("time")
        numbers = [
            self._numbers[p.source] if p.source in wanted and catalogue.is_current(p) else -1
            for p in parts
        ]
        sources = np.repeat(np.array(numbers, np.int64), [part.rows for part in parts])
        # Ingests that race at different rates can both store a frame. Either copy will do.
        rows = np.flatnonzero(sources >= 0)
        keys = sources * (times.max(initial=0) // MILLISECOND + 1) + times // MILLISECOND
        rows = rows[np.unique(keys[rows], return_index=True)[1]]
        self._stored_rows = rows
        self.sources: np.ndarray = sources[rows].astype(np.int32)
        self.times: np.ndarray = times[rows]
        self._bounds = np.searchsorted(self.sources, np.arange(len(self.source_ids) + 1))
        homes = np.repeat(np.arange(len(segments), dtype=np.int32), sizes)[rows]
        self.features = Features(
            folder,
            catalogue.embedder.dim if catalogue.embedder else 0,
            np.array(list(self._rows), object),
            homes,
            (rows - (sizes.cumsum() - sizes)[homes]).astype(np.int32),
        )

    def __len__(self) -> int:
        return len(self.times)

    def _stored(self, key: str) -> np.ndarray:
        def read(segment: str) -> np.ndarray:
            name = f"{segment}/{key}"
            if key in ARRAYS or self._folder.size(f"{name}/{METADATA}"):
                return read_array(self._folder, name)
            return np.full(self._rows[segment], -1)

        with ThreadPoolExecutor(THREADS) as threads:
            return np.concatenate([np.empty(0, np.int64), *threads.map(read, self._rows)])

    def column(self, key: str) -> np.ndarray:
        """Read another of the segments' integer arrays. It is −1 where a segment has none."""
        return self._stored(key)[self._stored_rows]

    def moments(self) -> np.ndarray:
        """Return when each sample was recorded, in seconds since 1970."""
        starts = [
            (
                source.started or source.modified - timedelta(microseconds=source.duration)
            ).timestamp()
            for source in map(self.catalogue.sources.__getitem__, self.source_ids)
        ]
        return np.array(starts)[self.sources] + self.times / MICROSECONDS

    def cameras(self) -> tuple[list[str], np.ndarray]:
        """Return the cameras' names, and each sample's position among them."""
        of_sources = [self.catalogue.camera_of(source) for source in self.source_ids]
        names, numbers = np.unique(np.array(of_sources, object), return_inverse=True)
        return names.tolist(), numbers[self.sources]

    def held_out(self) -> np.ndarray:
        """Return whether each sample is set aside for testing: never offered, never trained on."""
        held = np.zeros(len(self), bool)
        for round_ in self.catalogue.standing():
            for stretch in round_.held:
                held[self.rows_between(stretch.source, stretch.start, stretch.end)] = True
        return held

    def packet_end(self, row: int, length: int) -> int:
        return (int(self.times[row]) // length + 1) * length

    def taken(self) -> np.ndarray:
        """Return the rows that are not offered again: those labelled by id, then the picks."""
        picks: list[int] = []
        for round_ in self.catalogue.selections:
            released = self.catalogue.released.get(round_.id, frozenset())
            rows = self.rows_with(s for s in round_.samples if s not in released).tolist()
            if round_.packet is None:
                picks += rows
                continue
            for row in rows:
                end = self.packet_end(row, round_.packet)
                stop = self.rows_between(self.source_ids[self.sources[row]], 0, end).stop
                picks += range(row, stop)
        return np.concatenate([np.setdiff1d(self.labelled_by_id, picks), picks]).astype(np.int64)

    def rows_of(self, source_id: str) -> slice:
        number = self._numbers.get(source_id)
        return slice(0, 0) if number is None else slice(*self._bounds[number : number + 2].tolist())

    def rows_between(self, source_id: str, start: int, end: int | None) -> slice:
        rows = self.rows_of(source_id)
        times = self.times[rows]
        stop = len(times) if end is None else int(times.searchsorted(end))
        return slice(rows.start + int(times.searchsorted(start)), rows.start + stop)

    def row_of(self, sample: str) -> int | None:
        if not (match := SAMPLE_ID.fullmatch(sample)):
            return None
        start = int(match[2]) * MILLISECOND
        rows = self.rows_between(match[1], start, start + MILLISECOND)
        return rows.start if rows.stop > rows.start else None

    def rows_with(self, sample_ids: Iterable[str]) -> np.ndarray:
        rows = map(self.row_of, sample_ids)
        return np.array([row for row in rows if row is not None], np.int64)

    def mask_of(self, source_ids: Collection[str] | None) -> np.ndarray:
        """Return whether each sample is from one of these sources. None means all."""
        wanted = [source_ids is None or source in source_ids for source in self.source_ids]
        return np.array(wanted, bool)[self.sources]

    def id_of(self, row: int) -> str:
        return sample_id(self.source_ids[self.sources[row]], int(self.times[row]))

    def sample(self, row: int) -> Sample:
        label = self.labels[row]
        return Sample(
            self.id_of(row),
            self.source_names[self.sources[row]],
            int(self.times[row]) / MICROSECONDS,
            self.classes[label] if label >= 0 else None,
        )

    def covered_by(self, label: Label) -> slice:
        if label.sample is None:
            return self.rows_between(label.source, label.start, label.end)
        row = self.row_of(label.sample)
        return slice(0, 0) if row is None else slice(row, row + 1)

    @property
    def labelled_by_id(self) -> np.ndarray:
        with_class = [label.sample for label in self.catalogue.labels if label.sample]
        return self.rows_with([*with_class, *self.catalogue.boxes])

    @cached_property
    def classes(self) -> list[str]:
        return sorted({label.name for label in self.catalogue.labels})

    @cached_property
    def labels(self) -> np.ndarray:
        """Each sample's position in `classes`, or −1. The narrowest label wins, then the newest."""
        codes = {name: code for code, name in enumerate(self.classes)}
        labels = np.full(len(self), -1)
        for label in sorted(self.catalogue.labels, key=_breadth, reverse=True):  # stable
            labels[self.covered_by(label)] = codes[label.name]
        return labels


def _breadth(label: Label) -> float:
    if label.sample:
        return 0
    return (2**62 if label.end is None else label.end) - label.start
