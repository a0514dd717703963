"""Rounds that `serve` makes: each is made once, and finished even if its run is killed."""

from hashlib import sha256
from typing import Any

import msgspec

from framesift.api.store import Store
from framesift.execution.workers import Workers
from framesift.storage.notes import read_note, write_note
from framesift.storage.samples import Samples
from framesift.tasks.evaluate.report import Findings, Written, write_report
from framesift.tasks.select.picks import find_round

FINISHED = "finished-rounds"  # a note
RUN = "run "  # starts the first idempotency key of a flow run's round
ADDED_LATER = "favour", "detector", "keep_junk"  # unset, they leave earlier rounds' keys valid


def select_once(store: Store, run: str, if_new: bool, workers: Workers, **request: Any) -> None:
    """Record one round for a run at most, and with `if_new` one for a request and a pool."""
    if not len(pool := Samples(store.refresh().snapshot, by_name=False)):
        return
    keys = [RUN + run]
    if if_new:
        asked = {key: value for key, value in request.items() if value or key not in ADDED_LATER}
        digest = sha256(msgspec.json.encode(asked, order="sorted"))
        for column in (pool.source_keys, pool.sources, pool.times):
            digest.update(column.data)
        keys.append(f"video {digest.hexdigest()[:32]}")
    store.select(**request, scheduler=workers, idempotency_keys=tuple(keys))


def unfinished_rounds(store: Store) -> list[str]:
    finished, rounds = read_note(store.folder, FINISHED, set[str]), store.snapshot.standing
    ours = (
        at.id for at in rounds if at.idempotency_keys and at.idempotency_keys[0].startswith(RUN)
    )
    return [name for name in ours if name not in finished]


def deliver(store: Store, selection: str, exports: str | None, workers: Workers) -> Written:
    """Save a round's stills and its report, and export it to a folder of its own name."""
    target = store.snapshot.target_of(find_round(store.snapshot, selection))
    written = write_report(store.table(target), Findings(selection, is_round=True), None, workers)
    if exports:
        store.export(f"{exports.rstrip('/')}/{selection}", selection)
    return written


def note_finished(store: Store, selection: str) -> None:
    folder = store.folder
    write_note(folder, FINISHED, {*read_note(folder, FINISHED, set[str]), selection})
