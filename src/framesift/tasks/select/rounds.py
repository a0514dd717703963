"""Record a round, beside any other writers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from framesift.storage.journal import Journal
from framesift.storage.records import CLASSES, Constraints, Picks, Record, Selection, Stretch
from framesift.storage.snapshot import Snapshot
from framesift.storage.table import SampleTable
from framesift.tasks.annotate.matching import Unmatched
from framesift.tasks.select.candidates import still_open
from framesift.tasks.select.picks import Pick
from framesift.tasks.select.request import Budget, Request, Scope

LIVE_KEY = "stream "  # starts the idempotency key of a round that `stream` made
MOST_SOURCES = 1000  # that a round records as its scope


@dataclass(frozen=True)
class Choice:
    picks: list[Pick]
    mode: str
    pool: int
    unmatched: Sequence[Unmatched] = ()
    held: tuple[Stretch, ...] = ()
    junk: int = 0


@dataclass(frozen=True)
class Selected:
    selection: str | None  # None if nothing was recorded
    strategy: str
    target: str
    mode: str
    pool: int  # the samples or packets that were on offer
    samples: list[Pick]
    unmatched: list[Unmatched]  # rows of the priority file
    junk: int = 0  # frames that were left out of the pool as junk


def record_round(
    journal: Journal,
    request: Request,
    choose: Callable[[SampleTable, list[Pick]], Choice],
    *,
    dry_run: bool = False,
    idempotency_keys: tuple[str, ...] = (),
) -> Selected:
    """Commit what `choose` picks, unless an earlier round has one of the `idempotency_keys`.

    After a lost race, `choose` is called again only if some picks are no longer open. It is then
    given the others, to keep.
    """
    named = round_target(journal.latest(), request.target)
    target, choice = named or CLASSES, None

    def decide(snapshot: Snapshot) -> list[Record]:
        nonlocal choice
        if any(set(idempotency_keys) & set(at.idempotency_keys) for at in snapshot.selections):
            choice = Choice([], "", 0)
            return []
        kept = still_open(snapshot, target, request, choice.picks) if choice else []
        if not choice or len(kept) < len(choice.picks):
            choice = choose(SampleTable(snapshot, target), kept)
        if dry_run or not choice.picks:
            return []
        columns = zip(*((pick.id, pick.score, pick.reason) for pick in choice.picks), strict=True)
        if request.joins:
            return [Picks(request.joins, *columns)]
        round_ = Selection(
            id=next_round(snapshot),
            created=datetime.now(UTC),
            strategy=request.strategy,
            mode=choice.mode,
            seed=request.seed,
            target=named,
            packet=request.packet,
            held=choice.held,
            idempotency_keys=idempotency_keys,
        )
        return [round_, Picks(round_.id, *columns), *_constraints(round_.id, request)]

    names = [record.id for record in journal.commit(decide) if isinstance(record, Selection)]
    assert choice
    return Selected(
        selection=names[0] if names else None,
        strategy=request.strategy,
        target=target,
        mode=choice.mode,
        pool=choice.pool,
        samples=choice.picks,
        unmatched=list(choice.unmatched),
        junk=choice.junk,
    )


def _constraints(selection: str, request: Request) -> list[Constraints]:
    scope = request.scope
    is_listed = scope.only is not None and len(scope.only) <= MOST_SOURCES
    constraints = Constraints(
        selection,
        sources=tuple(sorted(scope.only or ())) if is_listed else None,
        patterns=tuple(scope.patterns),
        since=scope.since,
        keep_junk=scope.keep_junk,
        per_source=request.per_source,
        per_camera=request.per_camera,
        min_gap=request.min_gap,
        favour=tuple(request.favour),
    )
    return [] if constraints == Constraints(selection) else [constraints]


def recorded_request(snapshot: Snapshot, round_: Selection, budget: Budget) -> Request:
    """Return what was asked of a round, as a request for more picks in it."""
    asked = snapshot[Constraints].get(round_.id) or Constraints(round_.id)
    return Request(
        budget=budget,
        strategy=round_.strategy,
        seed=round_.seed,
        target=snapshot.target_of(round_),
        scope=Scope(asked.sources, asked.patterns, asked.since, asked.keep_junk),
        per_source=asked.per_source,
        per_camera=asked.per_camera,
        min_gap=asked.min_gap,
        packet=round_.packet,
        favour=asked.favour,
        joins=round_.id,
    )


def next_round(snapshot: Snapshot) -> str:
    return f"round-{len(snapshot.selections) + 1}"


def round_target(snapshot: Snapshot, asked: str | None) -> str | None:
    """Return None where nothing says yet what the picks will be labelled for."""
    default = snapshot.default_target()
    return asked or (default if snapshot.labelled_targets or default != CLASSES else None)
