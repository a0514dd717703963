"""Rounds that nobody watches: each is made once, and finished even if its run is killed."""

import hashlib

import msgspec

from framesift.storage.store import open_store
from framesift.tasks.exchange.export import export
from framesift.tasks.proof.report import Written, round_report
from framesift.tasks.rounds.request import Request
from framesift.tasks.rounds.selection import select_samples
from framesift.tasks.unattended.notes import read_note, write_note
from framesift.tasks.workers import Workers

FINISHED = "finished-rounds"  # a note
RUN = "run "  # starts the first occasion of a flow run's round; a stream has occasions too


def select_once(store: str, request: Request, run: str, if_new: bool, workers: Workers) -> None:
    """Record one round for a run at most, and with `if_new` one for a request and a pool."""
    pieces = open_store(store).journal.latest().pieces
    if not pieces:
        return
    occasions = [RUN + run]
    if if_new:
        lines = sorted(map(msgspec.json.encode, [request, *pieces]))
        occasions.append(f"video {hashlib.sha256(b''.join(lines)).hexdigest()[:32]}")
    select_samples(store, request, workers, occasions=tuple(occasions))


def unfinished_rounds(store: str) -> list[str]:
    finished = read_note(store, FINISHED, set[str])
    rounds = open_store(store).journal.latest().standing()
    ours = (r.id for r in rounds if r.occasions and r.occasions[0].startswith(RUN))
    return [name for name in ours if name not in finished]


def deliver(store: str, selection: str, exports: str | None, workers: Workers) -> Written:
    """Save a round's stills and its report, and export it to a folder of its own name."""
    written = round_report(store, selection, workers)
    if exports:
        export(store, f"{exports.rstrip('/')}/{selection}", selection)
    return written


def note_finished(store: str, selection: str) -> None:
    write_note(store, FINISHED, {*read_note(store, FINISHED, set[str]), selection})
