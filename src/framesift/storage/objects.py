"""The objects of a snapshot's samples as columns, sample after sample."""

from functools import cached_property

import numpy as np

from framesift.storage.arrays import open_array
from framesift.storage.features import Features
from framesift.storage.layouts import id_key
from framesift.storage.object_segments import read_columns, stated_fps
from framesift.storage.records import ObjectSegment, Source
from framesift.storage.samples import Samples, spans


class Objects:
    def __init__(self, samples: Samples, segments: list[ObjectSegment] | None = None) -> None:
        """`segments` may be those of a later snapshot than the samples'."""
        self.samples = samples
        self.segments = samples.snapshot.object_segments if segments is None else segments
        keys, times = self._stored("source", np.uint64), self._stored("time", np.int64)
        rows, newest = samples.rows_at(keys, times), np.full(len(samples), -1)
        raw = samples.snapshot[Source].having("source_fps") if len(keys) else []
        stated = {id_key(source.id): stated_fps(source) for source in raw}
        rates = np.array([stated.get(key, 0) for key in keys.tolist()])
        counts = (rows >= 0) & (rates == self._stored("fps", np.float64))
        np.maximum.at(newest, rows[counts], np.flatnonzero(counts))
        self._frames = newest  # each sample's position among the stored frames

    @cached_property
    def found_in(self) -> np.ndarray:
        """For each sample, the row that its objects were found in, or −1 if none has looked."""
        rows = np.arange(len(self.samples))
        if self.segments:
            rows = np.where(self._frames >= 0, rows, self.samples.origins)
        return np.where(self._frames[rows] >= 0, rows, -1)

    @cached_property
    def segment_of(self) -> np.ndarray:
        """For each sample, a position in `segments`, or −1."""
        ends = np.cumsum([segment.frames for segment in self.segments])
        positions = ends.searchsorted(self._frames[self.found_in], "right")
        return np.where(self.found_in >= 0, positions, -1)

    def __len__(self) -> int:
        return len(self.owners)

    @property
    def owners(self) -> np.ndarray:
        """The row that each object was found in. They are in order."""
        return self._counting[0]

    @cached_property
    def boxes(self) -> np.ndarray:
        return self._stored("box", np.float32).reshape(-1, 4)[self._counting[1]]

    @cached_property
    def scores(self) -> np.ndarray:
        return self._stored("score", np.float32)[self._counting[1]]

    @cached_property
    def class_names(self) -> list[str]:
        """The detectors' classes."""
        return list(dict.fromkeys(name for at in self.segments for name in at.classes))

    @cached_property
    def classes(self) -> np.ndarray:
        """Positions in `class_names`."""
        positions = {name: position for position, name in enumerate(self.class_names)}
        codes = read_columns(self.samples.snapshot.folder, self.segments, "class")
        recoded = [
            np.array([positions[name] for name in segment.classes], np.int32)[own]
            for segment, own in zip(self.segments, codes, strict=True)
        ]
        return np.concatenate([np.empty(0, np.int32), *recoded])[self._counting[1]]

    @cached_property
    def features(self) -> Features:
        folder, names = self.samples.snapshot.folder, [at.name for at in self.segments]
        starts = np.cumsum([0, *(segment.rows for segment in self.segments)])
        homes = starts.searchsorted(self._counting[1], "right") - 1
        offsets = self._counting[1] - starts[homes]
        dim = open_array(folder, f"{names[0]}/features").shape[1] if names else 0
        return Features(
            folder, dim, np.array(names, object), homes.astype(np.int32), offsets.astype(np.int32)
        )

    def of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the objects of some samples, and for each its sample's position in `rows`."""
        found_in = self.found_in[rows]
        firsts, stops = (self.owners.searchsorted(found_in, side) for side in ("left", "right"))
        return spans(firsts, stops - firsts), np.arange(len(rows)).repeat(stops - firsts)

    @cached_property
    def _counting(self) -> tuple[np.ndarray, np.ndarray]:
        """Each object's row, and its position among all that are stored.

        Those outside their source's crop do not count: no change there is noticed.
        """
        samples, counts = self.samples, self._stored("count", np.int64)
        rows = np.flatnonzero(self._frames >= 0)
        frames = self._frames[rows]
        owners = rows.repeat(counts[frames])
        stored = spans((counts.cumsum() - counts)[frames], counts[frames])
        if not len(stored) or not (cropped := samples.snapshot[Source].having("crop")):
            return owners, stored
        crops = np.tile(np.array([0, 0, 1, 1], np.float32), (len(samples.source_keys) + 1, 1))
        keys = np.array([id_key(source.id) for source in cropped], np.uint64)
        crops[samples.numbers_of(keys)] = [source.crop for source in cropped]
        crops, boxes = crops[samples.sources[owners]], self._stored("box", np.float32)[stored]
        centres = boxes[:, :2] + boxes[:, 2:] / 2 - crops[:, :2]
        inside = ((centres >= 0) & (centres <= crops[:, 2:])).all(axis=1)
        return owners[inside], stored[inside]

    def _stored(self, key: str, dtype: type) -> np.ndarray:
        columns = read_columns(self.samples.snapshot.folder, self.segments, key)
        return np.concatenate(columns, dtype=dtype) if columns else np.empty(0, dtype)
