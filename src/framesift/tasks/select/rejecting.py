"""Drop picks for good, and pick others in their place."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from more_itertools import map_reduce

from framesift.errors import BadValueError
from framesift.execution.workers import Workers
from framesift.storage.journal import Journal
from framesift.storage.records import Record, Rejection, Selection, source_id_of
from framesift.storage.samples import SAMPLE_ID
from framesift.storage.snapshot import Snapshot
from framesift.storage.table import SampleTable
from framesift.tasks.select.holdout import refill
from framesift.tasks.select.picks import find_round
from framesift.tasks.select.releasing import labelled_picks
from framesift.tasks.select.request import Budget
from framesift.tasks.select.rounds import LIVE_KEY, Selected, recorded_request
from framesift.tasks.select.selection import select_samples


def reject(journal: Journal, names: Sequence[str], workers: Workers) -> Selected:
    """A name is a pick's id, or that of its exported file. Return the picks that replace them."""
    if not names:
        raise BadValueError("name the picks to reject, by their ids")
    ids = list(dict.fromkeys(map(_id_in, names)))
    records = journal.commit(lambda snapshot: _rejections(snapshot, ids))
    results = [
        _replaced(journal, find_round(journal.snapshot, at.selection), len(at.samples), workers)
        for at in records
        if isinstance(at, Rejection)
    ]
    return replace(results[-1], samples=[pick for result in results for pick in result.samples])


def _id_in(name: str) -> str:
    if not (match := SAMPLE_ID.search(name.lower().rpartition("/")[2])):
        raise BadValueError(f"{name} is no pick's id, such as 0123456789abcdef-00004000")
    return match[0]


def _rejections(snapshot: Snapshot, ids: list[str]) -> list[Record]:
    table = SampleTable(snapshot, only=set(map(source_id_of, ids)), by_name=False)
    rounds = {table.id_of(row): at for at in snapshot.standing for row in table.picked(at)}
    before = {sample for samples in snapshot.rejected.values() for sample in samples}
    for sample in ids:
        if sample not in rounds:
            cause = "was rejected before" if sample in before else "is no pick of any round"
            raise BadValueError(f"{sample} {cause}. Nothing was rejected")
    by_round = map_reduce(ids, rounds.__getitem__)
    for round_, samples in by_round.items():
        labelled = np.intersect1d(table.rows_with(samples), labelled_picks(table, round_))
        if len(labelled):
            raise BadValueError(
                f"{table.id_of(labelled[0])} has a label: take that back with `unlabel()` first. "
                "Nothing was rejected"
            )
    return [Rejection(round_.id, tuple(samples)) for round_, samples in by_round.items()]


def _replaced(journal: Journal, round_: Selection, count: int, workers: Workers) -> Selected:
    request = recorded_request(journal.snapshot, round_, Budget(count))
    if any(key.startswith(LIVE_KEY) for key in round_.idempotency_keys):  # it kept no other frame
        target = journal.snapshot.target_of(round_)
        return Selected(round_.id, round_.strategy, target, round_.mode, 0, [], [])
    picked = refill(journal, request) if round_.held else select_samples(journal, request, workers)
    return replace(picked, selection=round_.id)
