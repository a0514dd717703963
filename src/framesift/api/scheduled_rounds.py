"""Rounds that nobody watches: each is made once, and finished even if its run is killed."""

import hashlib

import msgspec

from framesift.execution.workers import Workers
from framesift.storage.notes import read_note, write_note
from framesift.storage.store import open_store
from framesift.tasks.evaluate.report import Written, round_report
from framesift.tasks.export.round import export
from framesift.tasks.select.request import Request
from framesift.tasks.select.selection import select_samples

FINISHED = "finished-rounds"  # a note
RUN = "run "  # starts the first occasion of a flow run's round; a stream has idempotency_keys too


def select_once(store: str, request: Request, run: str, if_new: bool, workers: Workers) -> None:
    """Record one round for a run at most, and with `if_new` one for a request and a pool."""
    pieces = open_store(store).journal.latest().pieces
    if not pieces:
        return
    idempotency_keys = [RUN + run]
    if if_new:
        lines = sorted(map(msgspec.json.encode, [request, *pieces]))
        idempotency_keys.append(f"video {hashlib.sha256(b''.join(lines)).hexdigest()[:32]}")
    select_samples(store, request, workers, idempotency_keys=tuple(idempotency_keys))


def unfinished_rounds(store: str) -> list[str]:
    finished = read_note(store, FINISHED, set[str])
    rounds = open_store(store).journal.latest().standing()
    ours = (r.id for r in rounds if r.idempotency_keys and r.idempotency_keys[0].startswith(RUN))
    return [name for name in ours if name not in finished]


def deliver(store: str, selection: str, exports: str | None, workers: Workers) -> Written:
    """Save a round's stills and its report, and export it to a folder of its own name."""
    written = round_report(store, selection, workers)
    if exports:
        export(store, f"{exports.rstrip('/')}/{selection}", selection)
    return written


def note_finished(store: str, selection: str) -> None:
    write_note(store, FINISHED, {*read_note(store, FINISHED, set[str]), selection})
