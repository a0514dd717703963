"""Take sources out of a store: their features, their pixels, and all that was made of them."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from datetime import UTC, datetime
from math import inf

from msgspec.structs import replace

from framesift.errors import BadValueError, counted
from framesift.storage.journal import Journal
from framesift.storage.leftovers import clear_groups, loose_weights, named_after, reports_showing
from framesift.storage.models import is_made_of
from framesift.storage.object_segments import holding_sources, rewrite_objects
from framesift.storage.records import Annotation, Model, Record, Retired, Source
from framesift.storage.samples import Samples
from framesift.storage.segments import rewrite
from framesift.storage.snapshot import Snapshot
from framesift.tasks.maintain.finding import LISTED, Finder


@dataclass(frozen=True)
class Loss:
    sources: list[str]  # their names; none if they had been forgotten before
    samples: int
    labels: int  # class labels, and samples marked with boxes
    models: int

    def described(self) -> str:
        counts = {"sample": self.samples, "label": self.labels, "trained model": self.models}
        lost = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        names = ", ".join(self.sources[:LISTED]) + (", …" if len(self.sources) > LISTED else "")
        sources = counted(len(self.sources), "whole source")
        return f"remove and ban {sources} ({names}), with {lost or 'no sample'}"


@dataclass(frozen=True)
class Forgot(Loss):
    reports: int
    files: int  # that were deleted, in all


@dataclass(frozen=True)
class Lifted:
    sources: list[str]


def forget(journal: Journal, names: Sequence[str], confirm: Callable[[Loss], bool]) -> Forgot:
    """`confirm` is asked if more would go than the files that were named.

    Called again for the same source, it finishes what an interrupted call began.
    """
    journal.refuse_gaps()
    found = list(map(Finder(journal.latest()).find, names))
    named = {source for some, is_one_file in found if is_one_file for source in some}
    loss = _bury(journal, {source for some, _ in found for source in some}, named, confirm)

    folder, forgotten = journal.folder, journal.latest().forgotten
    reports = reports_showing(folder, forgotten)
    files = {*named_after(folder, forgotten), *reports, *loose_weights(folder)}
    folder.remove_all(entry.name for entry in files)
    # No record says whose rows a retired or uncommitted segment holds, so all of them go now.
    files.update(clear_groups(journal, inf))
    return Forgot(**vars(loss), reports=len(reports), files=len(files))


def lift(journal: Journal, names: Sequence[str]) -> Lifted:
    """Let forgotten sources be ingested again. Their labels and picks then count again too."""
    found = [sources for sources, _ in map(Finder(journal.latest()).find, names)]

    def decide(snapshot: Snapshot) -> list[Record]:
        for name, sources in zip(names, found, strict=True):
            if sources.isdisjoint(snapshot.forgotten):
                raise BadValueError(f"{name} is not forgotten, so there is no ban to lift")
        banned = snapshot.forgotten.keys() & set().union(*found)
        return [replace(snapshot.forgotten[source], forgotten=None) for source in sorted(banned)]

    lifted = (record.id for record in journal.commit(decide) if isinstance(record, Source))
    return Lifted(sorted(journal.snapshot.names_of(lifted).values()))


def _bury(
    journal: Journal, sources: Set[str], named: Set[str], confirm: Callable[[Loss], bool]
) -> Loss:
    """Commit the tombstones, and in place of each segment with their rows one without."""
    agreed, remains = Loss([], 0, 0, 0), dict[str, Sequence[Record]]()

    def decide(snapshot: Snapshot) -> list[Record]:
        nonlocal agreed
        if not (living := {at.id: at for at in snapshot[Source].find(sources) if not at.forgotten}):
            return []
        models = [at for at in snapshot.summary.models.values() if is_made_of(snapshot, at, living)]
        loss = _loss(snapshot, living.keys(), models)
        is_more = not agreed.sources and not living.keys() <= named
        is_more = is_more or loss.labels > agreed.labels or loss.models > agreed.models
        if is_more and not confirm(loss):
            raise BadValueError(f"this would {loss.described()}: add `yes=` if you mean it")
        agreed = loss
        holding = sorted({part.segment for part in snapshot.parts_of(living)})
        for segment in snapshot.segments_named([at for at in holding if at not in remains]):
            remains[segment.name] = rewrite(snapshot, [segment], lambda at: at.source not in living)
        for objects in holding_sources(snapshot, living):
            holding.append(objects.name)
            if objects.name not in remains:
                remains[objects.name] = rewrite_objects(snapshot, [objects], without=living)
        now = datetime.now(UTC)
        return [
            *(replace(source, forgotten=now) for source in living.values()),
            Retired(now, (*holding, *(name for model in models for name in model.files))),
            *(segment for name in holding for segment in remains[name]),
        ]

    journal.commit(decide)
    return agreed


def _loss(snapshot: Snapshot, sources: Set[str], models: list[Model]) -> Loss:
    labels = {
        (at.target, at.source, at.start, at.end)
        for at in snapshot[Annotation].find(sources)
        if (at.code, at.boxes) != (None, None)
        and at.imported not in snapshot.target(at.target).undone
    }
    names = sorted(snapshot.names_of(sources).values())
    return Loss(names, len(Samples(snapshot, sources, by_name=False)), len(labels), len(models))
