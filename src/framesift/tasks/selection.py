"""One round of selection over a store."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import numpy as np

from framesift.selectors.api import select, select_packets
from framesift.selectors.limits import Limits
from framesift.selectors.pool import FanOut
from framesift.storage.catalogue import Catalogue
from framesift.storage.records import Record, Selection
from framesift.storage.store import Store, open_store
from framesift.storage.table import SampleTable
from framesift.tasks.label_matching import Unmatched
from framesift.tasks.offer import make_offer
from framesift.tasks.picks import Pick, pick_at
from framesift.tasks.predictions import probabilities
from framesift.tasks.priorities import priorities
from framesift.tasks.progress import announce
from framesift.tasks.quantities import parse_budget
from framesift.tasks.request import Request
from framesift.tasks.workers import Threads, Workers


@dataclass(frozen=True)
class Selected:
    selection: str | None  # None if nothing was recorded
    strategy: str
    mode: str
    pool: int  # the samples or packets that were on offer
    samples: list[Pick]
    unmatched: list[Unmatched]  # rows of the priority file


def select_samples(
    store: str,
    request: Request,
    workers: Workers | None = None,
    only: Collection[str] | None = None,
    dry_run: bool = False,
) -> Selected:
    """Pick from the whole store, or `only` from some source ids, and record the round."""
    opened = open_store(store)
    choose = partial(_choose, opened, request, workers or Threads(), only, dry_run)
    if dry_run:
        return choose(opened.journal.latest())
    attempts: dict[tuple[int, ...], Selected] = {}

    def decide(catalogue: Catalogue) -> list[Record]:
        # Pick again only if the race was lost to a round or a label, not to a busy ingest.
        state = len(catalogue.selections), len(catalogue.labels)
        if state not in attempts:
            attempts[state] = choose(catalogue)
        result = attempts[state]
        if result.selection is None:
            return []
        ids, scores, reasons = zip(
            *((p.id, p.score, p.reason) for p in result.samples), strict=True
        )
        head = result.selection, datetime.now(UTC), request.strategy, result.mode, request.seed
        return [Selection(*head, ids, scores, reasons, request.packet_length)]

    opened.journal.commit(decide)
    return attempts[max(attempts)]


def _choose(
    store: Store,
    request: Request,
    workers: Workers,
    only: Collection[str] | None,
    dry_run: bool,
    catalogue: Catalogue,
) -> Selected:
    announce("Scoring and selecting")
    table, budget = SampleTable(store.folder, catalogue), parse_budget(request.budget)
    name = f"round-{len(catalogue.selections) + 1}"
    priority, unmatched = (
        priorities(request.priority, catalogue, table) if request.priority else (None, [])
    )
    offer = make_offer(table, request, only, priority)
    pool = int(offer.limits.eligible.sum())
    earlier = [
        round_.mode for round_ in catalogue.standing() if round_.strategy == request.strategy
    ]
    run = partial(
        partial(select_packets, packets=offer.items) if request.packet else select,
        table.features,
        budget=budget.picks(pool),
        strategy=request.strategy,
        chosen=offer.chosen,
        labels=table.labels,
        probabilities=_probabilities(table, workers.fan_out),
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
        from framesift.tasks.byte_budget import within_bytes
        from framesift.tasks.stills import encode_picks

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
    recorded = name if picks and not dry_run else None
    return Selected(recorded, request.strategy, modes[-1], pool, picks, unmatched)


def _probabilities(table: SampleTable, fan_out: FanOut) -> np.ndarray | None:
    """Return the stored model's guesses, in columns that follow the table's classes."""
    if (model := table.catalogue.model) is None:
        return None
    chances = np.zeros((len(table), len(table.classes)), np.float32)
    columns = [table.classes.index(name) for name in model.classes]
    chances[:, columns] = probabilities(table, model, fan_out=fan_out)
    return chances
