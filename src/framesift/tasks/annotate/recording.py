"""Turn labels and boxes into the records of an import."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from framesift.formats.rows import Box as NamedBox
from framesift.storage.layouts import KEY, id_key
from framesift.storage.records import (
    MILLISECOND,
    Annotation,
    Box,
    Import,
    Origin,
    Record,
    Target,
)
from framesift.storage.samples import FOREVER, Samples, spans
from framesift.storage.snapshot import Snapshot

Value = str | tuple[NamedBox, ...] | None  # a class, boxes, or a retraction


class Subject(NamedTuple):
    """One sample, the times from `start` up to `end`, or a whole source."""

    source: str
    start: int = 0
    end: int | None = None
    is_sample: bool = False

    @classmethod
    def of_sample(cls, sample: str) -> "Subject":
        source, _, millisecond = sample.partition("-")
        start = int(millisecond) * MILLISECOND
        return cls(source, start, start + MILLISECOND, True)


def covered_rows(samples: Samples, subjects: Collection[Subject]) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of each subject in turn, and how many each has."""
    firsts, stops = samples.bounds(
        np.array([id_key(subject.source) for subject in subjects], np.uint64),
        np.array([subject.start for subject in subjects], np.int64),
        np.array([min(subject.end or FOREVER, FOREVER) for subject in subjects], np.int64),
    )
    return spans(firsts, stops - firsts), stops - firsts


def history(
    snapshot: Snapshot, target: str, subjects: Collection[Subject], origin: Origin = "person"
) -> list[tuple[Subject, Annotation]]:
    """Return all annotations of exactly these subjects, oldest first, undone ones too."""
    table = snapshot[Annotation]
    rows = table.scan(table.layout.schema.names[1:], {subject.source for subject in subjects})
    starts = [subject.start for subject in subjects]
    found = table.layout.to_records(rows.filter(np.isin(rows["start"].to_numpy(), starts)))
    return [
        (subject, at)
        for at in sorted(found, key=lambda annotation: annotation.imported)
        if (at.target, at.origin) == (target, origin)
        and (subject := Subject(at.source, at.start, at.end, at.is_sample)) in subjects
    ]


def last_retractions(snapshot: Snapshot, target: Target, sources: Iterable[str]) -> dict[int, int]:
    """Return the last import that retracted a label of each source, by the source's key."""
    rows = snapshot[Annotation].scan(["target", "imported", "code", "boxes"], sources)
    rows = rows.filter(rows["code"].is_null())
    found = rows.filter(rows["boxes"].is_null()).to_pylist()
    own = (
        at for at in found if at["target"] == target.name and at["imported"] not in target.undone
    )
    return {row[KEY]: row["imported"] for row in own}


def latest_values(
    target: Target, earlier: Iterable[tuple[Subject, Annotation]]
) -> dict[Subject, Value]:
    def value(annotation: Annotation) -> Value:
        if annotation.boxes is not None:
            return tuple((target.class_names[box.code], box.area) for box in annotation.boxes)
        return None if annotation.code is None else target.class_names[annotation.code]

    return {subject: value(at) for subject, at in earlier if at.imported not in target.undone}


def classes_in(values: Iterable[Value]) -> list[str]:
    """Return the class of each label and of each box."""
    return [
        name
        for value in values
        for name in ([value] if isinstance(value, str) else [name for name, _ in value or ()])
    ]


def import_records(
    snapshot: Snapshot,
    name: str,
    values: Mapping[Subject, Value],
    file: str,
    *,
    origin: Origin = "person",
    declared: Sequence[str] = (),
) -> list[Record]:
    """New classes go after the target's: the `declared` in their order, then by the alphabet."""
    if not values:
        return []
    target, number = snapshot.target(name), snapshot.summary.imports + 1
    known, named = set(target.class_names), [*declared, *sorted(set(classes_in(values.values())))]
    names = (*target.class_names, *(at for at in dict.fromkeys(named) if at not in known))
    codes = {class_name: code for code, class_name in enumerate(names)}

    def annotation(subject: Subject, value: Value) -> Annotation:
        boxes = None
        if isinstance(value, tuple):
            boxes = tuple(Box(codes[class_name], area) for class_name, area in value)
        code = codes[value] if isinstance(value, str) else None
        fields = subject._asdict()
        return Annotation(
            **fields, target=name, imported=number, origin=origin, code=code, boxes=boxes
        )

    count = len(values)
    return [
        Import(
            number=number,
            target=name,
            created=datetime.now(UTC),
            file=file,
            annotations=count,
            known_classes=len(target.class_names),
        ),
        replace(
            target,
            class_names=names,
            annotations=target.annotations + count,
            revision=target.revision + count,
        ),
        *(annotation(subject, value) for subject, value in values.items()),
    ]
