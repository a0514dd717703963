"""What the journal's records add up to."""

import posixpath
from typing import assert_never

from msgspec.structs import replace

from framesift.storage.records import (
    Box,
    Embedder,
    Label,
    Labels,
    Location,
    Model,
    Part,
    Piece,
    Record,
    Release,
    Retired,
    Segment,
    Selection,
    Source,
)


class Catalogue:
    def __init__(self) -> None:
        self.embedder: Embedder | None = None
        self.sources: dict[str, Source] = {}  # by id, each at its longest
        self.source_ids: dict[str, str] = {}  # by digest, those of shorter selves too
        self.locations: dict[str, Location] = {}  # by URL
        self.names: dict[str, dict[str, None]] = {}  # by source id: each URL that ever held it
        self.last_held: dict[str, str] = {}  # by URL: the id of the last source seen there
        self.segments: list[Segment] = []
        self.pieces: set[Piece] = set()
        self.labels: list[Label] = []  # oldest first
        self.boxes: dict[str, tuple[Box, ...]] = {}  # the newest, by sample id
        self._rounds: dict[str, Selection] = {}
        self.released: dict[str, frozenset[str]] = {}  # sample ids, by selection
        self.models: list[Model] = []  # oldest first
        self.model: Model | None = None  # the latest, unless it is of an earlier embedder

    def add(self, record: Record) -> None:
        match record:
            case Embedder():
                self.embedder, self.model = record, None
            case Source():
                self.sources[record.id] = record
                self.source_ids[record.digest] = record.id
            case Location():
                self.locations[record.url] = record
                if record.digest:
                    source = self.last_held[record.url] = self.source_ids[record.digest]
                    self.names.setdefault(source, {})[record.url] = None
            case Segment():
                self.segments.append(record)
                self.pieces.update(part.piece for part in record.parts)
            case Retired():
                names = set(record.segments)
                self.segments = [kept for kept in self.segments if kept.name not in names]
                self.pieces = {part.piece for kept in self.segments for part in kept.parts}
            case Labels():
                self.labels.extend(record.labels)
                self.boxes.update((marked.sample, marked.boxes) for marked in record.boxes)
            case Selection():
                earlier = self._rounds.get(record.id)
                self._rounds[record.id] = _joined(earlier, record) if earlier else record
            case Release():
                self.released[record.selection] = frozenset(record.samples)
            case Model():
                self.models.append(record)
                self.model = record
            case _:
                assert_never(record)

    @property
    def selections(self) -> list[Selection]:
        return list(self._rounds.values())

    def source_at(self, url: str) -> Source | None:
        """Return the source that a URL held when last looked at, perhaps as a shorter self."""
        location = self.locations.get(url)
        return self.sources[self.last_held[url]] if location and location.digest else None

    def last_source_at(self, url: str) -> Source | None:
        """As `source_at`, even if the file has since failed or gone."""
        return self.sources.get(self.last_held.get(url, ""))

    def name_of(self, source: str) -> str:
        """Return the first URL that still holds the source, or else the last that did."""
        urls, digest = self.names[source], self.sources[source].digest
        held = (url for url in urls if self.locations[url].digest == digest)
        return next(held, next(reversed(urls)))

    def camera_of(self, source: str) -> str:
        return self.sources[source].camera or posixpath.dirname(self.name_of(source))

    def is_current(self, part: Part) -> bool:
        """Whether its rows were made with the settings that their source has now."""
        piece, source = part.piece, self.sources[part.source]
        return piece.crop == source.crop and piece.source_fps == source.source_fps

    def standing(self) -> list[Selection]:
        return [round_ for round_ in self.selections if round_.id not in self.released]

    def failures(self) -> list[Location]:
        return [location for _, location in sorted(self.locations.items()) if location.failure]


def _joined(earlier: Selection, more: Selection) -> Selection:
    return replace(
        earlier,
        samples=earlier.samples + more.samples,
        scores=earlier.scores + more.scores,
        reasons=earlier.reasons + more.reasons,
    )
