"""Find the sample, time range or source that a row of a label file means. Never guess."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import inf

from framesift.errors import BadValueError
from framesift.formats.label_table import seconds
from framesift.formats.rows import LabelRow
from framesift.formats.source_names import SourceNames
from framesift.storage.records import MICROSECONDS, Label
from framesift.storage.table import MILLISECOND, SAMPLE_ID, SampleTable


@dataclass(frozen=True)
class Unmatched:
    row: int  # the line in a table, or else the position of the task or image
    reason: str

    @classmethod
    def of(cls, row: LabelRow, reason: str) -> "Unmatched":
        return cls(row.line, ": ".join(filter(None, (row.file, row.place, reason))))


class Matcher:
    def __init__(self, table: SampleTable) -> None:
        self._catalogue, self._table = table.catalogue, table

    def all(self, rows: Iterable[LabelRow]) -> tuple[dict[int, Label], list[Unmatched]]:
        """Return the labels by their row's position, and the rows that fit nothing or several."""
        labels, unmatched = {}, []
        for at, row in enumerate(rows):
            try:
                labels[at] = self._label(row)
            except BadValueError as error:
                unmatched.append(Unmatched.of(row, str(error)))
        return labels, unmatched

    def _label(self, row: LabelRow) -> Label:
        if row.fault:
            raise BadValueError(row.fault)
        label = self._by_id(row) or self._by_name(row)
        if row.boxes is not None and label.sample is None:
            raise BadValueError("it is a whole video, and boxes need one frame")
        return label

    def _by_id(self, row: LabelRow) -> Label | None:
        name = re.split(r"[/\\]", row.video.lower())[-1]
        given = SAMPLE_ID.search(row.id.lower())
        if not (match := given or SAMPLE_ID.search(name)):
            return None
        if (found := self._table.row_of(match[0])) is None:
            if given or not self._names.fits(row.video, bool(row.place)):
                raise BadValueError(f"no sample has the id {match[0]}")
            return None  # a source whose own name looks like an id
        if given or not name.endswith(".mp4") or match[0] not in self._packets:
            return Label(match[1], row.label, sample=match[0])
        # An exported clip. A tool counts times from its start, and its manifest does not.
        if (row.start or row.end) and not row.place:
            raise BadValueError("it gives times for a clip: name the clip's source instead")
        first = int(self._table.times[found])
        last = self._table.packet_end(found, self._packets[match[0]])
        start, end = _range(row, last - first)
        return Label(match[1], row.label, start=first + start, end=min(first + (end or last), last))

    def _by_name(self, row: LabelRow) -> Label:
        if not row.video:
            raise BadValueError(
                f"no sample has the id {row.id!r}" if row.id else "it names nothing"
            )
        source = self._source(row)
        if self._catalogue.sources[source].kind == "image":
            return self._sample(row, source, self._table.rows_of(source))
        if row.start or row.end:
            start, end = _range(row, self._catalogue.sources[source].duration)
            return Label(source, row.label, start=start, end=end)
        if row.time:
            time = _microseconds(row.time)
            rows = self._table.rows_between(source, time - MILLISECOND, time + MILLISECOND)
            return self._sample(row, source, rows)
        return Label(source, row.label)

    def _sample(self, row: LabelRow, source: str, rows: slice) -> Label:
        if rows.stop - rows.start != 1:
            raise BadValueError(f"{row.video} has no sample at {row.time or 0}")
        return Label(source, row.label, sample=self._table.id_of(rows.start))

    def _source(self, row: LabelRow) -> str:
        if row.video.lower() in self._catalogue.sources:
            return row.video.lower()
        fits = self._names.fits(row.video, bool(row.place))
        if not fits:
            raise BadValueError(f"no source is called {row.video!r}")
        if len(fits) > 1:
            some = ", ".join(f"{self._catalogue.name_of(source)} ({source})" for source in fits[:3])
            raise BadValueError(
                f"{row.video!r} fits {len(fits)} sources, give a folder or an id: {some}"
            )
        return fits[0]

    @cached_property
    def _names(self) -> SourceNames:
        return SourceNames(self._catalogue.names)

    @cached_property
    def _packets(self) -> dict[str, int]:
        """The length of each packet that was picked, by its first sample."""
        rounds = self._catalogue.selections
        return {first: one.packet for one in rounds if one.packet for first in one.samples}


def clashes(labels: dict[int, Label]) -> dict[int, int]:
    """Take labels by row. For each that another contradicts, return that other's row.

    A range inside a longer one is no contradiction: the narrower wins.
    """
    rows = {label: row for row, label in labels.items()}  # one of each, however often it is given
    groups: dict[tuple[str, str | None], list[tuple[int, float, int, str]]] = defaultdict(list)
    for label, row in rows.items():
        end = inf if label.end is None else label.end
        groups[label.source, label.sample].append((label.start, -end, row, label.name))
    found = {}
    for spans in groups.values():
        running: list[tuple[int, float, int, str]] = []
        for start, minus_end, row, name in sorted(spans):
            running = [span for span in running if -span[1] > start]
            for other_start, other_minus_end, other, other_name in running:
                is_inside = minus_end > other_minus_end or (
                    minus_end == other_minus_end and start > other_start
                )
                if name != other_name and not is_inside:
                    found[row], found[other] = other, row
            running.append((start, minus_end, row, name))
    return {row: found[rows[label]] for row, label in labels.items() if rows[label] in found}


def _range(row: LabelRow, duration: int) -> tuple[int, int | None]:
    start, end = _microseconds(row.start or "0"), _microseconds(row.end) if row.end else None
    if end is not None and end <= start:
        raise BadValueError(f"its end, {row.end}, is not after its start, {row.start}")
    if start > duration:
        raise BadValueError(f"{row.video} ends before {row.start}")
    return start, end


def _microseconds(text: str) -> int:
    return round(seconds(text) * MICROSECONDS)
