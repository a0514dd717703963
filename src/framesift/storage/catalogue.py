"""What the journal's records add up to."""

import posixpath
from collections.abc import Sequence
from datetime import datetime
from itertools import chain, compress
from typing import assert_never

from msgspec.structs import force_setattr, replace

from framesift.storage.records import (
    Box,
    Cameras,
    Embedder,
    Forgotten,
    Label,
    Labels,
    Location,
    Model,
    Part,
    Piece,
    Record,
    Release,
    Retired,
    Rule,
    Segment,
    Selection,
    Source,
    source_id_of,
)

PICKS = ("samples", "scores", "reasons")  # a round's fields with a value for each pick


class Catalogue:
    def __init__(self) -> None:
        self.embedder: Embedder | None = None
        self.sources: dict[str, Source] = {}  # by id, each at its longest
        self.forgotten: dict[str, Source] = {}  # likewise; they are in no other mapping by id
        self.last_forgotten: datetime | None = None
        self.source_ids: dict[str, str] = {}  # by digest, those of shorter and forgotten selves too
        self.locations: dict[str, Location] = {}  # by URL
        self.names: dict[str, tuple[str, ...]] = {}  # by source id: each URL that ever held it
        self.last_held: dict[str, str] = {}  # by URL: the id of the last source seen there
        self.rules: tuple[Rule, ...] = ()
        self.rows: dict[str, int] = {}  # by the name of each segment
        self.retired: dict[str, datetime] = {}  # by the name of a group
        self.labels: list[Label] = []  # oldest first
        self.boxes: dict[str, tuple[Box, ...]] = {}  # the newest, by sample id
        self.released: dict[str, frozenset[str]] = {}  # sample ids, by selection
        self.models: list[Model] = []  # oldest first
        self.model: Model | None = None  # the latest, unless it is of an earlier embedder
        self.learnt = 0  # how many labels there were when it was stored
        self.unlearnings = 0  # how often labels were forgotten, and the models with them
        self._segments: dict[str, Segment] = {}
        self._pieces: set[Piece] | None = None  # made when asked for
        self._rounds: dict[str, list[Selection]] = {}  # joined when asked for

    def add(self, record: Record) -> None:
        match record:
            case Source():
                home = self.forgotten if record.id in self.forgotten else self.sources
                home[record.id] = record
                self.source_ids[record.digest] = record.id
            case Location():
                self._add_location(record)
            case Segment():
                self._add_segment(record)
            case Embedder():
                self.embedder, self.model = record, None
            case Retired():
                self._pieces = None
                for name in record.segments:
                    self.retired[name] = record.created
                    self._segments.pop(name, None)
                    self.rows.pop(name, None)
            case Labels():
                self._add_labels(record.labels, {at.sample: at.boxes for at in record.boxes})
            case Selection():
                self._rounds.setdefault(record.id, []).append(self._remembered(record))
            case Release():
                self.released[record.selection] = frozenset(record.samples)
            case Model():
                self.models.append(record)
                self.model, self.learnt = record, len(self.labels)
            case Cameras():
                self.rules = record.rules
            case Forgotten():
                self.last_forgotten = record.created
                self._forget(record.sources)
            case _:
                assert_never(record)

    @property
    def segments(self) -> list[Segment]:
        return list(self._segments.values())

    @property
    def pieces(self) -> set[Piece]:
        if self._pieces is None:
            self._pieces = {part.piece for segment in self.segments for part in segment.parts}
        return self._pieces

    @property
    def selections(self) -> list[Selection]:
        for records in self._rounds.values():
            records[:] = [_joined(records)] if len(records) > 1 else records
        return [records[0] for records in self._rounds.values()]

    def segment(self, name: str) -> Segment:
        return self._segments[name]

    def groups(self) -> set[str]:
        """Return the names under segments/ and models/ that are in use."""
        return {*self.rows, *chain.from_iterable(map(files_of, self.models))}

    def source_at(self, url: str) -> Source | None:
        """Return the source that a URL held when last looked at, perhaps as a shorter self."""
        location = self.locations.get(url)
        return self.sources.get(self.last_held[url]) if location and location.digest else None

    def last_source_at(self, url: str) -> Source | None:
        """As `source_at`, even if the file has since failed or gone, or was forgotten."""
        source = self.last_held.get(url, "")
        return self.sources.get(source) or self.forgotten.get(source)

    def name_of(self, source: str) -> str:
        """Return the first URL that still holds the source, or else the last that did."""
        if len(urls := self.names[source]) == 1:
            return urls[0]
        digest = self.sources[source].digest
        held = (url for url in urls if self.locations[url].digest == digest)
        return next(held, urls[-1])

    def camera_of(self, source: str) -> str:
        return self.sources[source].camera or posixpath.dirname(self.name_of(source))

    def is_current(self, part: Part) -> bool:
        """Whether its rows were made with the settings that their source has now."""
        piece, source = part.piece, self.sources[part.source]
        return piece.crop == source.crop and piece.source_fps == source.source_fps

    def standing(self) -> list[Selection]:
        return [round_ for round_ in self.selections if round_.id not in self.released]

    def failures(self) -> list[Location]:
        failed = (location for location in self.locations.values() if location.failure)
        return sorted(failed, key=lambda location: location.url)

    def _add_location(self, location: Location) -> None:
        self.locations[location.url] = location
        if not location.digest:
            return
        source_id = self.last_held[location.url] = self.source_ids[location.digest]
        if source := self.sources.get(source_id):
            _share_digest(location, source)
            if location.url not in (urls := self.names.get(source_id, ())):
                self.names[source_id] = (*urls, location.url)

    def _add_segment(self, segment: Segment) -> None:
        self._segments[segment.name] = segment
        self.rows[segment.name] = sum(part.rows for part in segment.parts)
        for part in segment.parts:
            if source := self.sources.get(part.source):
                force_setattr(part, "source", source.id)
                _share_digest(part.piece, source)
        if self._pieces is not None:
            self._pieces.update(part.piece for part in segment.parts)

    def _add_labels(self, labels: Sequence[Label], boxes: dict[str, tuple[Box, ...]]) -> None:
        gone = self.forgotten
        self.labels += [label for label in labels if label.source not in gone]
        self.boxes |= {at: some for at, some in boxes.items() if source_id_of(at) not in gone}

    def _remembered(self, round_: Selection) -> Selection:
        """Return a round without its picks from forgotten sources."""
        if not self.forgotten:
            return round_
        kept = [source_id_of(sample) not in self.forgotten for sample in round_.samples]
        return replace(
            round_, **{key: tuple(compress(getattr(round_, key), kept)) for key in PICKS}
        )

    def _forget(self, sources: Sequence[str]) -> None:
        for source in sources:
            self.forgotten[source] = self.sources.pop(source)
            self.names.pop(source, None)
        labels, boxes, self.labels, self.boxes = self.labels, self.boxes, [], {}
        self._add_labels(labels, boxes)
        if len(self.labels) < len(labels):  # a model's weights are made of its samples' features
            self.models, self.model = [], None
            self.unlearnings += 1
        self._rounds = {round_.id: [self._remembered(round_)] for round_ in self.selections}


def files_of(record: Record) -> tuple[str, ...]:
    """Return the groups and files that a record brings into the store."""
    if isinstance(record, Model):
        return (record.name, record.network) if record.network else (record.name,)
    return (record.name,) if isinstance(record, Segment) else ()


def _share_digest(holder: Location | Piece, source: Source) -> None:
    """Keep one copy of an equal text, which tells on a million images."""
    if holder.digest == source.digest:
        force_setattr(holder, "digest", source.digest)


def _joined(records: list[Selection]) -> Selection:
    picks = {key: tuple(chain.from_iterable(getattr(r, key) for r in records)) for key in PICKS}
    return replace(records[0], **picks)
