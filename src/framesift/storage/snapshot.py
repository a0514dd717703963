"""What a store holds after some number of commits. A snapshot never changes."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import Any
from unicodedata import normalize

from msgspec import Struct, structs

from framesift.storage.files import Folder
from framesift.storage.layouts import Layout, R, id_key, text_key
from framesift.storage.records import (
    BOXES,
    CLASSES,
    SOURCE_ID_LENGTH,
    Alias,
    Annotation,
    Cameras,
    Constraints,
    Embedder,
    Growth,
    Identity,
    Import,
    Location,
    Model,
    Naming,
    ObjectSegment,
    Part,
    Picks,
    Record,
    Rejection,
    Retired,
    Rule,
    Segment,
    Selection,
    Source,
    Target,
)
from framesift.storage.tables import Table


class Group(Struct, frozen=True):
    """A live segment, or a segment or model's file that is retired."""

    name: str
    commit: int
    rows: int = 0
    retired: datetime | None = None


class Summary(Struct, frozen=True):
    """The records that stay few."""

    identity: str = ""
    embedder: Embedder | None = None
    rules: tuple[Rule, ...] = ()
    targets: dict[str, Target] = {}  # in the order of their first labels
    imports: int = 0  # the last one's number
    models: dict[str, Model] = {}  # by name, oldest first
    versions: int = 0  # the last model's
    outdated: int = 0  # the last version that was trained on an earlier embedder's features
    pool_changed: int = 0  # the last commit that added frames or a round


def stem_key(url: str) -> int:
    """Key a file by the letters and digits of its name, which labelling tools leave alone."""
    stem = posixpath.splitext(url.replace("\\", "/").rpartition("/")[2])[0]
    return text_key(re.sub(r"[\W_]", "", normalize("NFC", stem).casefold()))


LAYOUTS: dict[type, Layout[Any]] = {
    layout.record: layout
    for layout in (
        Layout(Source, "id", id_key, categories=("kind", "camera", "settings")),
        Layout(Growth, "digest", text_key),
        Layout(Location, "url", text_key),
        Layout(Naming, "source", id_key, categories=("folder",)),
        Layout(Alias, "url", stem_key, is_unique=False),
        Layout(Group, "name", text_key),
        Layout(Part, "source", id_key, is_unique=False, categories=("segment", "settings")),
        Layout(ObjectSegment, "name", text_key),
        Layout(Import, "number", int, is_unique=False),
        Layout(Annotation, "source", id_key, is_unique=False, categories=("target", "origin")),
        Layout(Selection, "id", text_key),
        Layout(Picks, "selection", text_key, is_unique=False),
        Layout(Constraints, "selection", text_key),
        Layout(Rejection, "selection", text_key, is_unique=False),
    )
}


@dataclass(frozen=True, eq=False)
class Snapshot:
    folder: Folder
    commits: int  # the number of the next
    summary: Summary
    tables: Mapping[type, Table[Any]]

    @classmethod
    def empty(cls, folder: Folder, commits: int) -> "Snapshot":
        tables = {kind: Table(folder, layout) for kind, layout in LAYOUTS.items()}
        return cls(folder, commits, Summary(), tables)

    def __getitem__(self, kind: type[R]) -> Table[R]:
        return self.tables[kind]

    def after(self, records: Sequence[Record]) -> "Snapshot":
        """Return the snapshot one commit later."""
        rows, summary = defaultdict[type, list[Any]](list), self.summary
        for record in records:
            if isinstance(record, Segment):
                *offsets, total = accumulate((part.rows for part in record.parts), initial=0)
                rows[Group].append(Group(record.name, self.commits, total))
                rows[Part] += (
                    structs.replace(part, segment=record.name, offset=offset)
                    for part, offset in zip(record.parts, offsets, strict=True)
                )
            elif isinstance(record, Retired):
                rows[Group] += (Group(at, self.commits, 0, record.created) for at in record.names)
            else:
                rows[type(record)].append(record)
            summary = _summed(summary, record, self.commits)
        tables = {kind: table.plus(rows[kind]) for kind, table in self.tables.items()}
        return replace(self, commits=self.commits + 1, summary=summary, tables=tables)

    @property
    def embedder(self) -> Embedder | None:
        return self.summary.embedder

    @cached_property
    def forgotten(self) -> dict[str, Source]:
        return {source.id: source for source in self[Source].having("forgotten")}

    @property
    def lacking(self) -> list[str]:
        """The sources that lost samples in a repair, and were not ingested since."""
        return [source.id for source in self[Source].having("lost_rates") if not source.forgotten]

    @cached_property
    def failures(self) -> list[Location]:
        return sorted(self[Location].having("failure"), key=lambda location: location.url)

    def source_ids(self, digests: Collection[str]) -> dict[str, str]:
        """Return the source of each known digest, even if it has since grown or was forgotten."""
        known = self[Source].by_field(digest[:SOURCE_ID_LENGTH] for digest in digests)
        first = {at: at[:SOURCE_ID_LENGTH] for at in digests if at[:SOURCE_ID_LENGTH] in known}
        return first | {grown.digest: grown.source for grown in self[Growth].find(digests)}

    def sources_at(self, urls: Iterable[str], *, ever: bool = False) -> dict[str, Source]:
        """Return the source that each URL held when last looked at.

        With `ever`, also where the file has since failed or gone, or the source was forgotten.
        """
        places = [at for at in self[Location].find(urls) if at.source and (ever or at.digest)]
        sources = self[Source].by_field(place.source for place in places)
        found = {place.url: sources[place.source] for place in places}
        return {url: source for url, source in found.items() if ever or not source.forgotten}

    def names_of(self, source_ids: Iterable[str]) -> dict[str, str]:
        return {naming.source: naming.url for naming in self[Naming].find(source_ids)}

    def places_of(self, source_ids: Iterable[str]) -> dict[str, list[Location]]:
        """Return each URL that ever held each source, as it was last seen."""
        namings = self[Naming].find(source_ids)
        places = self[Location].by_field(url for naming in namings for url in naming.urls)
        return {naming.source: [places[url] for url in naming.urls] for naming in namings}

    @cached_property
    def segments(self) -> dict[str, int]:
        """The rows of each live segment, oldest first."""
        groups = self[Group].scan(["name", "rows", "commit", "retired"])
        live = groups.filter(groups["retired"].is_null()).sort_by("commit")
        return dict(zip(live["name"].to_pylist(), live["rows"].to_pylist(), strict=True))

    @cached_property
    def object_segments(self) -> list[ObjectSegment]:
        """The live ones, oldest first."""
        stored = self[ObjectSegment].find()
        retired = {group.name for group in self[Group].find(at.name for at in stored)}
        live = (segment for segment in stored if segment.name not in retired)
        return sorted(live, key=lambda segment: (segment.generation, segment.name))

    def parts_of(self, source_ids: Iterable[str] | None) -> list[Part]:
        return [part for part in self[Part].find(source_ids) if part.segment in self.segments]

    def segments_named(self, names: Collection[str]) -> list[Segment]:
        parts: dict[str, list[Part]] = {name: [] for name in names}
        for part in sorted(self[Part].having("segment", names), key=lambda part: part.offset):
            parts[part.segment].append(part)
        return [Segment(name, tuple(own)) for name, own in parts.items()]

    @cached_property
    def selections(self) -> list[Selection]:
        """Every round, oldest first."""
        return sorted(self[Selection].find(), key=lambda round_: (len(round_.id), round_.id))

    @property
    def standing(self) -> list[Selection]:
        """The rounds that were not released, and the test sets that outlasted a release."""
        return [round_ for round_ in self.selections if round_.released is None or round_.held]

    def picks(self, selection: str) -> list[tuple[str, float, str]]:
        """Return each pick's sample, score and reason."""
        rejected = set(self.rejected[selection])
        return [
            pick
            for record in self[Picks].find([selection])
            for pick in zip(record.samples, record.scores, record.reasons, strict=True)
            if pick[0] not in rejected
        ]

    @cached_property
    def picked(self) -> Mapping[str, list[str]]:
        """The samples of each round, less those that were rejected."""
        samples = self._by_round(Picks)
        for selection, rejected in list(self.rejected.items()):
            gone = set(rejected)
            samples[selection] = [sample for sample in samples[selection] if sample not in gone]
        return samples

    @cached_property
    def rejected(self) -> Mapping[str, list[str]]:
        return self._by_round(Rejection)

    def _by_round(self, kind: type) -> dict[str, list[str]]:
        samples = defaultdict[str, list[str]](list)
        for row in self[kind].scan(["selection", "samples"]).to_pylist():
            samples[row["selection"]] += row["samples"]
        return samples

    def target(self, name: str) -> Target:
        return self.summary.targets.get(name, Target(name))

    @property
    def labelled_targets(self) -> list[str]:
        return [target.name for target in self.summary.targets.values() if target.annotations]

    def target_of(self, round_: Selection) -> str:
        return round_.target or next(iter(self.labelled_targets), CLASSES)

    def default_target(self, *, boxes: bool = True) -> str:
        """Return the only target with labels, or else the last round's. It may be `boxes`."""
        labelled = [name for name in self.labelled_targets if boxes or name != BOXES]
        if len(labelled) == 1:
            return labelled[0]
        latest = (self.target_of(round_) for round_ in reversed(self.standing))
        return next((name for name in latest if boxes or name != BOXES), CLASSES)

    def targets_knowing(self, classes: Collection[str]) -> list[str]:
        """Return the targets of whole frames that have, or had, one of these classes."""
        targets = self.summary.targets.values()
        return [at.name for at in targets if at.name != BOXES and at.knows_any(classes)]

    def model(self, target: str) -> Model | None:
        """Return a target's latest model, unless it is of an earlier embedder of frames."""
        outdated = 0 if target == BOXES else self.summary.outdated
        models = (model for model in self.summary.models.values() if model.target == target)
        return max(
            (model for model in models if model.version > outdated),
            key=lambda model: model.version,
            default=None,
        )


def _summed(summary: Summary, record: Record, commit: int) -> Summary:
    changes: dict[str, Any]
    match record:
        case Identity():
            changes = {"identity": record.id}
        case Embedder():
            changes = {"embedder": record, "outdated": summary.versions}
        case Segment() | Selection():
            changes = {"pool_changed": commit}
        case Cameras():
            changes = {"rules": record.rules}
        case Target():
            changes = {"targets": summary.targets | {record.name: record}}
        case Import():
            changes = {"imports": record.number}
        case Model():
            models = summary.models | {record.name: record}
            changes = {"models": models, "versions": max(summary.versions, record.version)}
        case Retired():
            models = {at: model for at, model in summary.models.items() if at not in record.names}
            changes = {"models": models}
        case _:
            return summary
    return structs.replace(summary, **changes)
