"""What the journal's records add up to."""

from typing import assert_never

from framesift.storage.records import (
    Embedder,
    Label,
    Labels,
    Location,
    Model,
    Piece,
    Record,
    Release,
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
        self.selections: list[Selection] = []
        self.released: dict[str, frozenset[str]] = {}  # sample ids, by selection
        self.model: Model | None = None

    def add(self, record: Record) -> None:
        match record:
            case Embedder():
                self.embedder = record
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
            case Labels():
                self.labels.extend(record.labels)
            case Selection():
                self.selections.append(record)
            case Release():
                self.released[record.selection] = frozenset(record.samples)
            case Model():
                self.model = record
            case _:
                assert_never(record)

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

    def standing(self) -> list[Selection]:
        return [round_ for round_ in self.selections if round_.id not in self.released]

    def failures(self) -> list[Location]:
        return [location for _, location in sorted(self.locations.items()) if location.failure]
