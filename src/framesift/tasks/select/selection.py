"""One round of selection over a store."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import numpy as np

from framesift.api.quantities import parse_budget
from framesift.errors import BadValueError
from framesift.execution.progress import announce
from framesift.execution.workers import Threads, Workers
from framesift.selectors.api import select, select_packets
from framesift.selectors.limits import Limits
from framesift.selectors.pool import FanOut
from framesift.selectors.strategies import IGNORING_THE_MODEL
from framesift.storage.catalogue import Catalogue
from framesift.storage.records import Record, Selection, Stretch
from framesift.storage.store import Store, open_store
from framesift.storage.table import SampleTable
from framesift.tasks.annotate.matching import Unmatched
from framesift.tasks.predict.probabilities import probabilities
from framesift.tasks.select.candidates import candidates_for
from framesift.tasks.select.picks import Pick, pick_at
from framesift.tasks.select.priorities import priorities
from framesift.tasks.select.request import Request

MOST_PICKS = 100_000


@dataclass(frozen=True)
class Selected:
    selection: str | None  # None if nothing was recorded
    strategy: str
    mode: str
    pool: int  # the samples or packets that were on offer
    samples: list[Pick]
    unmatched: list[Unmatched]  # rows of the priority file


@dataclass(frozen=True)
class Choice:
    picks: list[Pick]
    mode: str
    pool: int
    unmatched: Sequence[Unmatched] = ()
    held: tuple[Stretch, ...] = ()


def select_samples(
    store: str,
    request: Request,
    workers: Workers | None = None,
    only: Collection[str] | None = None,
    dry_run: bool = False,
    idempotency_keys: tuple[str, ...] = (),
) -> Selected:
    """Pick from the whole store, or `only` from some source ids, and record the round.

    Nothing is picked if an earlier round was for one of the same `idempotency_keys`.
    """
    opened = open_store(store)
    choose = partial(_choose, opened, request, workers or Threads(), only, dry_run)
    return record_round(
        opened,
        choose,
        request.strategy,
        request.seed,
        request.packet_length,
        idempotency_keys,
        dry_run,
    )


def record_round(
    store: Store,
    choose: Callable[[SampleTable], Choice],
    strategy: str,
    seed: int,
    packet: int | None = None,
    idempotency_keys: tuple[str, ...] = (),
    dry_run: bool = False,
) -> Selected:
    """Commit a choice that was made in view of all earlier rounds."""
    attempts: dict[tuple[int, ...], Choice] = {}

    def decide(catalogue: Catalogue) -> list[Record]:
        # Pick again only if the race was lost to a round or a label, not to a busy ingest.
        state = len(catalogue.selections), len(catalogue.labels), len(catalogue.boxes)
        if any(
            set(idempotency_keys) & set(round_.idempotency_keys) for round_ in catalogue.selections
        ):
            attempts[state] = Choice([], "", 0)
        if state not in attempts:
            attempts[state] = choose(SampleTable(store.folder, catalogue))
        choice = attempts[state] = attempts.pop(state)  # the latest comes last
        if dry_run or not choice.picks:
            return []
        ids, scores, reasons = zip(*((p.id, p.score, p.reason) for p in choice.picks), strict=True)
        head = next_round(catalogue), datetime.now(UTC), strategy, choice.mode, seed
        return [Selection(*head, ids, scores, reasons, packet, choice.held, idempotency_keys)]

    names = [record.id for record in store.journal.commit(decide) if isinstance(record, Selection)]
    *_, last = attempts.values()
    name = names[0] if names else None
    return Selected(name, strategy, last.mode, last.pool, last.picks, list(last.unmatched))


def next_round(catalogue: Catalogue) -> str:
    return f"round-{len(catalogue.selections) + 1}"


def _choose(
    store: Store,
    request: Request,
    workers: Workers,
    only: Collection[str] | None,
    dry_run: bool,
    table: SampleTable,
) -> Choice:
    announce("Scoring and selecting")
    catalogue, budget = table.catalogue, parse_budget(request.budget)
    priority, unmatched = (
        priorities(request.priority, catalogue, table) if request.priority else (None, [])
    )
    offer = candidates_for(table, request, only, priority)
    pool = int(offer.limits.eligible.sum())
    if not budget.bytes and min(budget.picks(pool), pool) > MOST_PICKS:
        raise BadValueError(f"a round has at most {MOST_PICKS:,} picks: lower --budget")
    earlier = [
        round_.mode for round_ in catalogue.standing() if round_.strategy == request.strategy
    ]
    is_blind = request.strategy in IGNORING_THE_MODEL and not request.packet
    run = partial(
        partial(select_packets, packets=offer.items) if request.packet else select,
        table.features,
        budget=budget.picks(pool),
        strategy=request.strategy,
        chosen=offer.chosen,
        labels=np.where(table.held_out(), -1, table.labels),
        probabilities=None if is_blind else _probabilities(table, workers.fan_out),
        mode=earlier[-1] if earlier else None,
        seed=request.seed,
        fan_out=workers.fan_out,
    )
    modes = ["diversity"]

    def describe(item: int, score: float = 0, reason: str = "") -> Pick:
        return pick_at(table, offer.firsts[item], score, reason, request.packet_length)

    def pick(limits: Limits) -> dict[int, Pick]:
        picked = run(limits=limits)
        modes.append(picked.mode)
        entries = zip(picked.indices.tolist(), picked.scores.tolist(), picked.reasons, strict=True)
        return {entry[0]: describe(*entry) for entry in entries}

    if budget.bytes:
        from framesift.tasks.select.byte_budget import within_bytes
        from framesift.tasks.select.stills import encode_picks

        picks = within_bytes(
            budget.bytes,
            offer.totals(table.column("bytes")),
            offer.limits,
            pick,
            describe,
            lambda some: encode_picks(store, some, workers, save=not dry_run)[0],
        )
    else:
        picks = list(pick(offer.limits).values())
    return Choice(picks, modes[-1], pool, unmatched)


def _probabilities(table: SampleTable, fan_out: FanOut) -> np.ndarray | None:
    """Return the stored model's guesses, in columns that follow the table's classes."""
    if (model := table.catalogue.model) is None:
        return None
    chances = np.zeros((len(table), len(table.classes)), np.float32)
    columns = [table.classes.index(name) for name in model.classes]
    chances[:, columns] = probabilities(table, model, fan_out=fan_out)
    return chances
