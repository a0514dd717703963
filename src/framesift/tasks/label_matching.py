"""Find the sample, time range or source that a row of a label table means. Never guess."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from math import inf
from pathlib import PurePosixPath

from framesift.errors import BadValueError
from framesift.labelling.label_table import LabelRow, seconds
from framesift.storage.catalogue import Catalogue
from framesift.storage.records import MICROSECONDS, Label
from framesift.storage.table import MILLISECOND, SAMPLE_ID, SampleTable


@dataclass(frozen=True)
class Unmatched:
    row: int  # the line in the file
    reason: str


class Matcher:
    def __init__(self, catalogue: Catalogue, table: SampleTable) -> None:
        self._catalogue, self._table = catalogue, table
        self._by_name: dict[str, set[tuple[PurePosixPath, str]]] = defaultdict(set)
        for source, urls in catalogue.names.items():
            for path in map(_as_path, urls):
                for name in (path.name, path.stem):
                    self._by_name[name.casefold()].add((path, source))

    def all(self, rows: list[LabelRow]) -> tuple[dict[int, Label], list[Unmatched]]:
        """Return the labels by line, and the rows that fit nothing or several things."""
        labels, unmatched = {}, []
        for row in rows:
            try:
                labels[row.line] = self._label(row)
            except BadValueError as error:
                unmatched.append(Unmatched(row.line, str(error)))
        return labels, unmatched

    def _label(self, row: LabelRow) -> Label:
        if match := SAMPLE_ID.search(row.id.lower()) or SAMPLE_ID.search(_still_name(row.video)):
            if self._table.row_of(match[0]) is None:
                raise BadValueError(f"no sample has the id {match[0]}")
            return Label(match[1], row.label, sample=match[0])
        if not row.video:
            raise BadValueError(
                f"no sample has the id {row.id!r}" if row.id else "it names nothing"
            )
        source = self._source(row.video)
        if row.start or row.end:
            start, end = (
                _microseconds(row.start or "0"),
                _microseconds(row.end) if row.end else None,
            )
            if end is not None and end <= start:
                raise BadValueError(f"its end, {row.end}, is not after its start, {row.start}")
            if start > self._catalogue.sources[source].duration:
                raise BadValueError(f"{row.video} ends before {row.start}")
            return Label(source, row.label, start=start, end=end)
        if row.time:
            time = _microseconds(row.time)
            rows = self._table.rows_between(source, time - MILLISECOND, time + MILLISECOND)
            if rows.stop - rows.start != 1:
                raise BadValueError(f"{row.video} has no sample at {row.time}")
            return Label(source, row.label, sample=self._table.id_of(rows.start))
        return Label(source, row.label)

    def _source(self, name: str) -> str:
        """Match the end of a path: as written, then in any case, then without its extension."""
        if name.lower() in self._catalogue.sources:
            return name.lower()
        wanted = _as_path(name).parts
        folded = [part.casefold() for part in wanted]
        exact, any_case, bare = set(), set(), set()
        for path, source in self._by_name.get(folded[-1], ()) if wanted else ():
            tail = path.parts[-len(wanted) :]
            if tail == wanted:
                exact.add(source)
            elif [part.casefold() for part in tail] == folded:
                any_case.add(source)
            elif [part.casefold() for part in (*tail[:-1], path.stem)] == folded:
                bare.add(source)
        fits = sorted(exact or any_case or bare)
        if not fits:
            raise BadValueError(f"no source is called {name!r}")
        if len(fits) > 1:
            some = ", ".join(f"{self._catalogue.name_of(source)} ({source})" for source in fits[:3])
            raise BadValueError(
                f"{name!r} fits {len(fits)} sources, give a folder or an id: {some}"
            )
        return fits[0]


def clashes(labels: dict[int, Label]) -> dict[int, int]:
    """Take labels by line. For each that another contradicts, return that other's line.

    A range inside a longer one is no contradiction: the narrower wins.
    """
    groups: dict[tuple[str, str | None], list[tuple[int, float, int, str]]] = defaultdict(list)
    for line, label in labels.items():
        end = inf if label.end is None else label.end
        groups[label.source, label.sample].append((label.start, -end, line, label.name))
    found = {}
    for spans in groups.values():
        running: list[tuple[int, float, int, str]] = []
        for start, minus_end, line, name in sorted(spans):
            running = [span for span in running if -span[1] > start]
            for other_start, other_minus_end, other, other_name in running:
                is_inside = minus_end > other_minus_end or (
                    minus_end == other_minus_end and start > other_start
                )
                if name != other_name and not is_inside:
                    found[line], found[other] = other, line
            running.append((start, minus_end, line, name))
    return found


def _as_path(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))


def _still_name(name: str) -> str:
    return name.lower() if name.lower().endswith(".jpg") else ""


def _microseconds(text: str) -> int:
    return round(seconds(text) * MICROSECONDS)
