"""List, rename and merge a target's classes."""

from dataclasses import dataclass

from msgspec.structs import replace

from framesift.errors import BadValueError
from framesift.storage.journal import Journal
from framesift.storage.records import Record
from framesift.storage.snapshot import Snapshot
from framesift.storage.table import SampleTable


@dataclass(frozen=True)
class Classes:
    target: str
    classes: dict[str, int]  # the samples or boxes of each, in the order of their numbers


def list_classes(snapshot: Snapshot, target: str) -> Classes:
    return Classes(target, SampleTable(snapshot, target, by_name=False).class_counts())


def rename_class(journal: Journal, name: str, old: str, new: str) -> None:
    """Annotations hold codes, so none of them changes. If `new` is a class already, they merge."""

    def renamed(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(new if at == old else at for at in names)

    def decide(snapshot: Snapshot) -> list[Record]:
        if old not in (target := snapshot.target(name)).classes:
            known = ", ".join(target.classes) or "none"
            raise BadValueError(f"the target {name!r} has no class {old!r}: it has {known}")
        if not new:
            raise BadValueError("a class needs a name")
        # A model stays up to date under new names, but not under a merge.
        is_same = new == old or new not in target.classes
        models = (model for model in snapshot.summary.models.values() if model.target == name)
        former = {old: new} | {was: new if now == old else now for was, now in target.renamed}
        return [
            replace(
                target,
                class_names=renamed(target.class_names),
                revision=target.revision + 1,
                renamed=tuple(former.items()),
            ),
            *(
                replace(m, classes=renamed(m.classes), revision=m.revision + is_same)
                for m in models
            ),
        ]

    journal.commit(decide)
