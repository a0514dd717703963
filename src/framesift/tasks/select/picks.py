"""Picks as users see them, and the rounds that a store has recorded."""

from dataclasses import dataclass

from framesift.errors import BadValueError
from framesift.storage.records import MICROSECONDS, Selection
from framesift.storage.snapshot import Snapshot
from framesift.storage.table import SampleTable


@dataclass(frozen=True)
class Pick:
    """A sample or, with an `end`, the packet that starts with it."""

    id: str
    source: str
    time: float
    score: float = 0
    reason: str = ""
    end: float | None = None


def pick_at(
    table: SampleTable, row: int, score: float = 0, reason: str = "", packet: int | None = None
) -> Pick:
    sample = table.sample(row)
    end = table.packet_end(row, packet) / MICROSECONDS if packet else None
    return Pick(sample.id, sample.source, sample.time, score, reason, end)


def recorded_picks(table: SampleTable, round_: Selection) -> list[Pick]:
    """Picks whose samples the store no longer has are left out."""
    picks = table.snapshot.picks(round_.id)
    rows = table.locate(sample for sample, _, _ in picks)
    return [
        pick_at(table, row, score, reason, round_.packet)
        for row, (_, score, reason) in zip(rows, picks, strict=True)
        if row >= 0
    ]


def find_round(snapshot: Snapshot, name: str | None, target: str | None = None) -> Selection:
    """Return a round by its name, or else the latest that stands, of any target or of one."""
    standing = (at for at in snapshot.standing if at.released is None)
    own = [at for at in standing if at.held or target in (None, snapshot.target_of(at))]
    if not (rounds := own if name is None else snapshot.selections):
        raise BadValueError("the store has no selection yet: run `select()` first")
    for round_ in reversed(rounds):
        if name in (None, round_.id):
            return round_
    raise BadValueError(f"there is no selection {name!r}: the latest is {rounds[-1].id}")
