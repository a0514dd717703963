"""Picks as users see them, and the rounds that a store has recorded."""

from dataclasses import dataclass
from datetime import UTC, datetime

from framesift.errors import BadValueError
from framesift.storage.catalogue import Catalogue
from framesift.storage.records import MICROSECONDS, Record, Release, Selection
from framesift.storage.store import Store, open_store
from framesift.storage.table import SampleTable, source_id_of


@dataclass(frozen=True)
class Pick:
    """A sample or, with an `end`, the packet that starts with it."""

    id: str
    source: str
    time: float
    score: float = 0
    reason: str = ""
    end: float | None = None


@dataclass(frozen=True)
class Released:
    selection: str
    released: int
    kept: int  # picks that have a label


def pick_at(table: SampleTable, row: int, score: float, reason: str, packet: int | None) -> Pick:
    sample = table.sample(row)
    end = table.packet_end(row, packet) / MICROSECONDS if packet else None
    return Pick(sample.id, sample.source, sample.time, score, reason, end)


def recorded_picks(
    store: Store, name: str | None, table: SampleTable | None = None
) -> tuple[Selection, list[Pick]]:
    """Return a round by its name, or with None the latest that was not released.

    Picks whose samples the store no longer has are left out.
    """
    round_ = _round(store.journal.latest(), name)
    table = store.table() if table is None else table
    entries = zip(map(table.row_of, round_.samples), round_.scores, round_.reasons, strict=True)
    return round_, [
        pick_at(table, row, score, reason, round_.packet)
        for row, score, reason in entries
        if row is not None
    ]


def release(store: str, name: str) -> Released:
    """Return a round's unlabelled picks to the pool."""
    opened = open_store(store)
    round_, picks = recorded_picks(opened, name)

    def decide(catalogue: Catalogue) -> list[Record]:
        if round_.id in catalogue.released:
            return []
        by_id = {label.sample for label in catalogue.labels} | catalogue.boxes.keys()
        ranges = {(label.source, label.start) for label in catalogue.labels if label.end}
        unlabelled = tuple(
            pick.id
            for pick in picks
            if pick.id not in by_id
            and not (
                pick.end and (source_id_of(pick.id), round(pick.time * MICROSECONDS)) in ranges
            )
        )
        return [Release(round_.id, datetime.now(UTC), unlabelled)]

    opened.journal.commit(decide)
    returned = opened.journal.latest().released[round_.id]
    released = sum(pick.id in returned for pick in picks)
    return Released(round_.id, released, len(picks) - released)


def _round(catalogue: Catalogue, name: str | None) -> Selection:
    rounds = catalogue.standing() if name is None else catalogue.selections
    if not rounds:
        raise BadValueError("the store has no selection yet: run select first")
    for round_ in reversed(rounds):
        if name in (None, round_.id):
            return round_
    raise BadValueError(f"there is no selection {name!r}: the latest is {rounds[-1].id}")
