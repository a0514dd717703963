"""One round of selection over a store."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from framesift.errors import BadValueError
from framesift.execution.progress import announce
from framesift.execution.workers import Workers
from framesift.selectors.api import select, select_distinct, select_packets
from framesift.selectors.auto import RARE
from framesift.selectors.ledger import STEERED, Selection
from framesift.selectors.limits import Limits
from framesift.selectors.near_copies import raw_rows, repeats
from framesift.selectors.pool import Pool
from framesift.selectors.round import RANDOM
from framesift.selectors.strategies import IGNORING_THE_MODEL
from framesift.storage.journal import Journal
from framesift.storage.records import BOXES
from framesift.storage.table import SampleTable
from framesift.tasks.predict.probabilities import probabilities_by_class
from framesift.tasks.select.candidates import candidates_for, junk_left_out, unlike_rejected
from framesift.tasks.select.picks import Pick, pick_at
from framesift.tasks.select.priorities import priorities
from framesift.tasks.select.request import Request
from framesift.tasks.select.rounds import Choice, Selected, record_round

MOST_PICKS = 100_000
COMPARED = 10_000  # picks, in the search for near-copies among them
NEAR_COPY = "nearly the same as an earlier pick"


def select_samples(
    journal: Journal,
    request: Request,
    workers: Workers,
    *,
    dry_run: bool = False,
    idempotency_keys: tuple[str, ...] = (),
) -> Selected:
    choose = partial(_choose, journal, request, workers, not dry_run)
    return record_round(
        journal, request, choose, dry_run=dry_run, idempotency_keys=idempotency_keys
    )


def _choose(
    journal: Journal,
    request: Request,
    workers: Workers,
    save: bool,
    table: SampleTable,
    kept: list[Pick],
) -> Choice:
    """Spend what the `kept` picks leave of the budget."""
    announce("Scoring and selecting")
    budget = request.budget
    if budget.distinct and request.packet:
        raise BadValueError("`budget=` distinct is for single frames: leave `packet=` out")
    by_objects = table.target.name == BOXES and not (request.packet or budget.distinct)
    if request.box_option and not by_objects:
        raise BadValueError(f'{request.box_option} needs `target="boxes"`, and picks by objects')
    priority, unmatched = priorities(request.priority, table) if request.priority else (None, [])
    candidates = candidates_for(table, request, priority, table.rows_with(p.id for p in kept))
    candidates.limits.eligible[~unlike_rejected(table, workers.fan_out)[candidates.firsts]] = False
    pool = int(candidates.limits.eligible.sum()) + len(kept)
    if not (budget.bytes or budget.distinct) and min(budget.picks(pool), pool) > MOST_PICKS:
        raise BadValueError(f"a round has at most {MOST_PICKS:,} picks: lower `budget=`")
    own = (at for at in table.rounds if at.released is None and at.strategy == request.strategy)
    earlier = [round_.mode for round_ in own]
    uses_model = table.model and (request.strategy not in IGNORING_THE_MODEL or request.packet)
    uses_model = uses_model and table.target.name != BOXES and not budget.distinct
    run = partial(
        partial(select_packets, packets=candidates.items) if request.packet else select,
        table.features,
        budget=max(0, budget.picks(pool) - len(kept)),
        strategy=request.strategy,
        chosen=candidates.chosen,
        labels=np.where(table.held_out(), -1, table.labels),
        probabilities=probabilities_by_class(table, workers.fan_out) if uses_model else None,
        mode=earlier[-1] if earlier else None,
        seed=request.seed,
        fan_out=workers.fan_out,
    )
    if budget.distinct:
        run = partial(select_distinct, table.features, pool, chosen=candidates.chosen)
    modes = ["diversity"]
    if by_objects and pool:
        from framesift.tasks.select.for_boxes import object_selector

        run = object_selector(journal, table, request, candidates, run, workers)

    def describe(item: int, score: float = 0, reason: str = "") -> Pick:
        return pick_at(table, candidates.firsts[item], score, reason, request.packet)

    def pick(limits: Limits) -> dict[int, Pick]:
        picked = run(limits=limits)
        modes.append(picked.mode)
        reasons: Sequence[str] = picked.reasons
        if not (by_objects or request.packet or budget.distinct or picked.mode == RANDOM):
            reasons = _with_near_copies(table, candidates.chosen, picked)
        entries = zip(picked.indices.tolist(), picked.scores.tolist(), reasons, strict=True)
        return {entry[0]: describe(*entry) for entry in entries}

    if budget.bytes:
        from framesift.tasks.select.byte_budget import within_bytes
        from framesift.tasks.select.stills import encode_picks

        picks = within_bytes(
            budget.bytes,
            kept,
            candidates.totals(table.column("bytes")),
            candidates.limits,
            pick,
            describe,
            lambda some: encode_picks(table.snapshot, some, workers, save=save)[0],
        )
    else:
        picks = list(pick(candidates.limits).values())
    junk = junk_left_out(table, request.scope)
    return Choice([*kept, *picks], modes[-1], pool, unmatched, junk=junk)


def _with_near_copies(table: SampleTable, chosen: np.ndarray, picked: Selection) -> list[str]:
    """A strategy compares frames within the pool, so it cannot see that all of them are alike."""
    pool, reasons = Pool(table.features), list(picked.reasons)
    rows, earlier = raw_rows(pool, picked.indices[:COMPARED]), raw_rows(pool, chosen[-COMPARED:])
    for at in np.flatnonzero(repeats(rows, earlier)):
        if not reasons[at].startswith(RARE):  # a small vehicle changes little, and is the point
            reasons[at] = NEAR_COPY + STEERED * reasons[at].endswith(STEERED)
    return reasons
