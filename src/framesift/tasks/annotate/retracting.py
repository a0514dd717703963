"""Take back an import, or the labels of some samples. The journal keeps what they said."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from framesift.errors import BadValueError
from framesift.formats.rows import LabelRow
from framesift.storage.journal import Journal
from framesift.storage.records import Import, Record, Target
from framesift.storage.snapshot import Snapshot
from framesift.tasks.annotate.matching import Matcher
from framesift.tasks.annotate.recording import Subject, covered_rows, import_records

UNLABEL = "unlabel"  # stands for the file of such an import


@dataclass(frozen=True)
class Undone:
    file: str
    imported: str  # when
    targets: list[str]
    annotations: int


@dataclass(frozen=True)
class Unlabelled:
    target: str
    unlabelled: int  # the samples that had a label or boxes


def undo_import(journal: Journal, target: str | None) -> Undone:
    """Take back the last import that stands, of one target or of any."""
    undone: list[Import] = []

    def decide(snapshot: Snapshot) -> list[Record]:
        undone[:] = _last_import(snapshot, target)
        return [_without(snapshot.target(one.target), one) for one in undone]

    journal.commit(decide)
    return Undone(
        file=undone[0].file,
        imported=undone[0].created.isoformat(),
        targets=[one.target for one in undone],
        annotations=sum(one.annotations for one in undone),
    )


def unlabel(journal: Journal, names: Sequence[str], target: str | None) -> Unlabelled:
    """Leave some samples with no label. A name is a sample's id, or that of a still or a source."""
    rows = [LabelRow(line, video=name) for line, name in enumerate(names, 1)]
    target = target or journal.latest().default_target()

    def decide(snapshot: Snapshot) -> list[Record]:
        subjects, unmatched = (matcher := Matcher(snapshot, rows)).subjects()
        if unmatched:
            raise BadValueError(f"{unmatched[0].reason}. No label was taken back")
        table = matcher.table.for_target(target)
        labelled = np.intersect1d(covered_rows(table, subjects.values())[0], table.annotated)
        retracted = dict.fromkeys(Subject.of_sample(table.id_of(row)) for row in labelled)
        return import_records(snapshot, target, retracted, UNLABEL)

    imports = (record for record in journal.commit(decide) if isinstance(record, Import))
    return Unlabelled(target, sum(one.annotations for one in imports))


def _last_import(snapshot: Snapshot, target: str | None) -> list[Import]:
    for number in range(snapshot.summary.imports, 0, -1):
        if standing := [
            one
            for one in snapshot[Import].find([number])
            if target in (None, one.target) and number not in snapshot.target(one.target).undone
        ]:
            return standing
    raise BadValueError("there is no import to take back")


def _without(target: Target, last: Import) -> Target:
    """The classes that the import brought go too: no earlier one uses them."""
    return replace(
        target,
        class_names=target.class_names[: last.known_classes],
        annotations=target.annotations - last.annotations,
        revision=target.revision + last.annotations,
        undone=(*target.undone, last.number),
    )
