"""A snapshot's samples, with what one target knows of them: labels, boxes, picks and a model."""

from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa

from framesift.storage.annotations import winning_annotations
from framesift.storage.records import CLASSES, MICROSECONDS, Crop, Model, Selection
from framesift.storage.samples import Samples
from framesift.storage.snapshot import Snapshot


@dataclass(frozen=True)
class Sample:
    id: str
    source: str  # a path or URL
    time: float  # seconds from the source's first frame
    label: str | None


class SampleTable(Samples):
    def __init__(
        self,
        snapshot: Snapshot,
        target: str = CLASSES,
        only: Collection[str] | None = None,
        *,
        by_name: bool = True,
    ) -> None:
        super().__init__(snapshot, only, by_name=by_name)
        self.target = snapshot.target(target)

    def for_target(self, name: str) -> "SampleTable":
        """Return the same rows with another target's labels. No sample is read again."""
        if name == self.target.name:
            return self
        other = copy(self)
        for cached in vars(SampleTable).keys() & vars(other).keys():
            delattr(other, cached)
        other.target = self.snapshot.target(name)
        return other

    def sample(self, row: int) -> Sample:
        label = self.labels[row]
        return Sample(
            id=self.id_of(row),
            source=self.source_names[self.sources[row]],
            time=int(self.times[row]) / MICROSECONDS,
            label=self.classes[label] if label >= 0 else None,
        )

    @cached_property
    def classes(self) -> list[str]:
        return self.target.classes

    @cached_property
    def labels(self) -> np.ndarray:
        """Each sample's position in `classes`, or −1."""
        rows, annotations = self._annotations
        labels = np.full(len(self), -1)
        labels[rows] = self._positions[annotations["code"].fill_null(-1).to_numpy()]
        return labels

    @cached_property
    def boxes(self) -> dict[int, tuple[tuple[str, Crop], ...]]:
        """The boxes of each row that someone has looked at, which may be none."""
        (rows, annotations), names = self._annotations, self.target.class_names
        return {
            row: tuple((names[box["code"]], tuple(box["area"])) for box in boxes)
            for row, boxes in zip(rows.tolist(), annotations["boxes"].to_pylist(), strict=True)
            if boxes is not None
        }

    def class_counts(self) -> dict[str, int]:
        """Return how many samples, or boxes, each class has."""
        annotations = self._annotations[1]
        of_boxes = annotations["boxes"].combine_chunks().flatten().field("code")
        codes = np.r_[annotations["code"].drop_null().to_numpy(), of_boxes.to_numpy()]
        counts = np.bincount(self._positions[codes], minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    @property
    def annotated(self) -> np.ndarray:
        """The rows that have a class or were marked with boxes."""
        return self._annotations[0]

    @property
    def annotated_by_id(self) -> np.ndarray:
        rows, annotations = self._annotations
        return rows[annotations["is_sample"].to_numpy()]

    @property
    def model(self) -> Model | None:
        return self.snapshot.model(self.target.name)

    @property
    def rounds(self) -> list[Selection]:
        """This target's rounds and the test sets, which all targets share. Oldest first."""
        snapshot = self.snapshot
        rounds = snapshot.selections
        return [at for at in rounds if at.held or snapshot.target_of(at) == self.target.name]

    def picked(self, round_: Selection) -> np.ndarray:
        """Return the rows of a round's picks in their order, less those that were released."""
        released = set(round_.released or ())
        return self.rows_with(at for at in self.snapshot.picked[round_.id] if at not in released)

    def held_out(self) -> np.ndarray:
        """Return whether each sample is set aside for testing: never offered, never trained on."""
        held = np.zeros(len(self), bool)
        for stretch in (stretch for round_ in self.snapshot.selections for stretch in round_.held):
            held[self.rows_between(stretch.source, stretch.start, stretch.end)] = True
        return held

    def taken(self) -> np.ndarray:
        """Return the rows that are not offered again: those annotated by id, then the picks."""
        picks = [row for at in self.rounds for row in self._whole(at, self.picked(at))]
        return np.concatenate([np.setdiff1d(self.annotated_by_id, picks), picks]).astype(np.int64)

    def rejected(self, rounds: Iterable[Selection]) -> np.ndarray:
        """Return the rows that were rejected from some rounds."""
        samples = self.snapshot.rejected
        rows = (self._whole(at, self.rows_with(samples[at.id])) for at in rounds if samples[at.id])
        return np.fromiter(chain.from_iterable(rows), np.int64)

    def _whole(self, round_: Selection, rows: np.ndarray) -> list[int]:
        """Return a round's picks with, for a packet, all its rows."""
        if round_.packet is None:
            return rows.tolist()
        starts, keys = self.times[rows], self.source_keys[self.sources[rows]]
        _, stops = self.bounds(keys, starts, (starts // round_.packet + 1) * round_.packet)
        return [row for span in map(range, rows, stops) for row in span]

    @cached_property
    def _annotations(self) -> tuple[np.ndarray, pa.Table]:
        return winning_annotations(self, self.target)

    @cached_property
    def _positions(self) -> np.ndarray:
        """Each code's position in `classes`. The code −1 gives −1."""
        positions = {name: position for position, name in enumerate(self.classes)}
        return np.array([*map(positions.__getitem__, self.target.class_names), -1])
