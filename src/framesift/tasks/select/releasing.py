"""Return a round's unlabelled picks to the pool."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from framesift.storage.journal import Journal
from framesift.storage.records import Annotation, Record, Selection, source_id_of
from framesift.storage.snapshot import Snapshot
from framesift.storage.table import SampleTable
from framesift.tasks.select.picks import find_round


@dataclass(frozen=True)
class Released:
    selection: str
    released: int
    kept: int  # picks that have a label


def release(journal: Journal, name: str) -> Released:
    """A test set's labelled picks stay a test set, and their videos or blocks stay out of the pool.

    Or else they would become training rows.
    """
    result = Released(name, 0, 0)

    def decide(snapshot: Snapshot) -> list[Record]:
        nonlocal result
        round_ = find_round(snapshot, name)
        samples = snapshot.picked[round_.id]
        table = SampleTable(snapshot, only=set(map(source_id_of, samples)), by_name=False)
        kept = labelled_picks(table, round_)
        rows = zip(samples, np.isin(table.locate(samples), kept), strict=True)
        returned = tuple(sample for sample, is_kept in rows if not is_kept)
        held = tuple(
            stretch
            for stretch in round_.held
            for rows in [table.rows_between(stretch.source, stretch.start, stretch.end)]
            if ((rows.start <= kept) & (kept < rows.stop)).any()
        )
        result = Released(round_.id, len(table.rows_with(returned)), len(kept))
        after = replace(round_, released=returned, held=held)
        return [after] if after != round_ else []

    journal.commit(decide)
    return result


def labelled_picks(table: SampleTable, round_: Selection) -> np.ndarray:
    """Return the rows of a round's picks that someone has labelled as such."""
    snapshot, rows = table.snapshot, table.picked(round_)
    targets = snapshot.labelled_targets if round_.held else [snapshot.target_of(round_)]
    by_id = [row for name in targets for row in table.for_target(name).annotated_by_id]
    ranges = snapshot[Annotation].find(table.source_ids if round_.packet else ())
    starts = {
        table.rows_between(at.source, at.start).start
        for at in ranges
        if at.end and at.target in targets and not at.is_sample
        if at.imported not in snapshot.target(at.target).undone
    }
    return rows[np.isin(rows, [*by_id, *starts])]
