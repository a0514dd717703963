"""Find the sample, time range or source that a row of a label file means. Never guess."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

from framesift.errors import BadValueError
from framesift.formats.label_table import seconds
from framesift.formats.rows import LabelRow
from framesift.formats.source_names import SourceNames, file_names
from framesift.storage.layouts import categories
from framesift.storage.records import (
    MICROSECONDS,
    MILLISECOND,
    SOURCE_ID_LENGTH,
    Alias,
    Naming,
    Source,
    source_id_of,
)
from framesift.storage.samples import SAMPLE_ID, sample_id
from framesift.storage.snapshot import Snapshot
from framesift.storage.table import SampleTable
from framesift.tasks.annotate.recording import Subject

SOURCE_ID = re.compile(rf"[0-9a-f]{{{SOURCE_ID_LENGTH}}}")


@dataclass(frozen=True)
class Unmatched:
    row: int  # the line in a table, or else the position of the task or image
    reason: str

    @classmethod
    def of(cls, row: LabelRow, reason: str) -> "Unmatched":
        return cls(row.line, ": ".join(filter(None, (row.file, row.place, reason))))


class Matcher:
    def __init__(self, snapshot: Snapshot, rows: Sequence[LabelRow]) -> None:
        """Look up only the sources that these rows may mean, however large the store is."""
        self._snapshot, self._rows = snapshot, rows
        ids = {match[0] for row in rows if (match := _id_in(row))}
        named = {row.video for row in rows if row.video and not SAMPLE_ID.search(row.id.lower())}
        names = {file for name in named for file in file_names(name)}
        # A name with no extension may still have a dot in it.
        aliases = snapshot[Alias].find({*names, *(f"{name}.ext" for name in names)})
        wanted = {*map(source_id_of, ids), *(alias.source for alias in aliases)}
        wanted.update(name.lower() for name in named if SOURCE_ID.fullmatch(name.lower()))
        self.sources = {at.id: at for at in snapshot[Source].find(wanted) if not at.forgotten}
        self._urls = defaultdict(list)
        for alias in aliases:
            if alias.source in self.sources:
                self._urls[alias.source].append(alias.url)
        self.table = SampleTable(snapshot, only=self.sources, by_name=False)
        ids.update(sample_id(at.id, 0) for at in self.sources.values() if at.kind == "image")
        found = zip(ids, self.table.locate(ids).tolist(), strict=True)
        self._samples = {sample: row for sample, row in found if row >= 0}

    def subjects(self) -> tuple[dict[int, Subject], list[Unmatched]]:
        """Return the subjects by their row's position, and the rows that fit nothing or several."""
        subjects, unmatched = {}, []
        for at, row in enumerate(self._rows):
            try:
                subjects[at] = self._subject(row)
            except BadValueError as error:
                unmatched.append(Unmatched.of(row, str(error)))
        return subjects, unmatched

    def size_of(self, subject: Subject) -> tuple[int, int]:
        """Return the width and height of a subject's upright frames."""
        if (size := self.sources[subject.source].size) is None:
            raise BadValueError("its frame's size is not known: give boxes as shares, from 0 to 1")
        return size

    def _subject(self, row: LabelRow) -> Subject:
        if row.fault:
            raise BadValueError(row.fault)
        subject = self._by_id(row) or self._by_name(row)
        if row.boxes is not None and not subject.is_sample:
            raise BadValueError("it is a whole video, and boxes need one frame")
        return subject

    def _by_id(self, row: LabelRow) -> Subject | None:
        if not (match := _id_in(row)):
            return None
        is_given = bool(SAMPLE_ID.search(row.id.lower()))
        if (found := self._samples.get(match[0])) is None:
            if is_given or not self._names.fits(row.video, bool(row.place)):
                raise BadValueError(f"no sample has the id {match[0]}")
            return None  # a source whose own name looks like an id
        if is_given or not row.video.lower().endswith(".mp4") or match[0] not in self._packets:
            return Subject.of_sample(match[0])

        # An exported clip. A tool counts times from its start, and its manifest does not.
        if (row.start or row.end) and not row.place:
            raise BadValueError("it gives times for a clip: name the clip's source instead")
        first = int(self.table.times[found])
        last = self.table.packet_end(found, self._packets[match[0]])
        start, end = _range(row, last - first)
        return Subject(match[1], first + start, min(first + (end or last), last))

    def _by_name(self, row: LabelRow) -> Subject:
        if not row.video:
            raise BadValueError(
                f"no sample has the id {row.id!r}" if row.id else "it names nothing"
            )
        source = self.sources[self._source(row)]
        if source.kind == "image":
            if (sample := sample_id(source.id, 0)) not in self._samples:
                raise BadValueError(f"{row.video} has no sample: ingest it again")
            return Subject.of_sample(sample)
        if row.start or row.end:
            return Subject(source.id, *_range(row, source.duration))
        if not row.time:
            return Subject(source.id)
        time = _microseconds(row.time)
        rows = self.table.rows_between(source.id, time - MILLISECOND, time + MILLISECOND)
        if rows.stop - rows.start != 1:
            raise BadValueError(f"{row.video} has no sample at {row.time}")
        return Subject.of_sample(self.table.id_of(rows.start))

    def _source(self, row: LabelRow) -> str:
        if row.video.lower() in self.sources:
            return row.video.lower()
        fits = self._names.fits(row.video, bool(row.place))
        if not fits:
            raise BadValueError(f"no source is called {row.video!r}")
        if len(fits) > 1:
            names = self._snapshot.names_of(fits[:3])
            some = ", ".join(f"{name} ({source})" for source, name in names.items())
            raise BadValueError(
                f"{row.video!r} fits {len(fits)} sources, give a folder or an id: {some}"
            )
        return fits[0]

    @cached_property
    def _names(self) -> SourceNames:
        """Only a tool's rows with a folder need to know all the store's folders."""
        if not any(row.place and re.search(r"[/\\]", row.video) for row in self._rows):
            return SourceNames(self._urls)
        folders, _ = categories(self._snapshot[Naming].scan(["folder"])["folder"])
        return SourceNames(self._urls, folders[:-1])

    @cached_property
    def _packets(self) -> dict[str, int]:
        """The length of each packet that was picked, by its first sample."""
        rounds, picked = self._snapshot.selections, self._snapshot.picked
        return {first: one.packet for one in rounds if one.packet for first in picked[one.id]}


def _id_in(row: LabelRow) -> re.Match[str] | None:
    name = re.split(r"[/\\]", row.video.lower())[-1]
    return SAMPLE_ID.search(row.id.lower()) or SAMPLE_ID.search(name)


def clashes(labels: Mapping[int, tuple[Subject, str]]) -> dict[int, int]:
    """Take labels by row. For each that another contradicts, return that other's row.

    A range inside a longer one is no contradiction: the narrower wins.
    """
    rows = {label: row for row, label in labels.items()}  # one of each, however often it is given
    groups: dict[tuple[str, bool], list[tuple[int, float, int, str]]] = defaultdict(list)
    for (subject, name), row in rows.items():
        end = inf if subject.end is None else subject.end
        groups[subject.source, subject.is_sample].append((subject.start, -end, row, name))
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
