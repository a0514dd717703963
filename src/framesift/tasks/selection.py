"""One round of selection over a store."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from framesift.errors import BadValueError
from framesift.models.head import Head
from framesift.selectors.api import select
from framesift.selectors.limits import Limits
from framesift.selectors.pool import Block, FanOut, Pool
from framesift.storage.arrays import read_array
from framesift.storage.catalogue import Catalogue
from framesift.storage.records import Record, Selection
from framesift.storage.store import Store, open_store
from framesift.storage.table import SampleTable
from framesift.tasks.progress import announce


@dataclass(frozen=True)
class Pick:
    id: str
    source: str
    time: float
    score: float


@dataclass(frozen=True)
class Selected:
    selection: str | None  # None if nothing was picked, and so nothing recorded
    strategy: str
    mode: str
    pool: int  # the samples that were on offer
    samples: list[Pick]


def select_samples(
    store: str,
    budget: int,
    strategy: str = "auto",
    seed: int = 0,
    only: Collection[str] | None = None,
    fan_out: FanOut = map,
) -> Selected:
    """Pick from the whole store, or `only` from some source ids, and record the round."""
    announce("Scoring and selecting")
    opened = open_store(store)
    attempts: list[Selected] = []

    def decide(catalogue: Catalogue) -> list[Record]:
        table = SampleTable(opened.folder, catalogue)
        chosen, eligible = table.rows_with(catalogue.taken()), table.mask_of(only)
        eligible[chosen] = False
        latest = catalogue.selections[-1] if catalogue.selections else None
        picked = select(
            table.features,
            budget,
            strategy=strategy,
            chosen=chosen,
            labels=table.labels,
            probabilities=_probabilities(opened, catalogue, table, fan_out),
            mode=latest.mode if latest and latest.strategy == strategy else None,
            seed=seed,
            limits=Limits(eligible),
            fan_out=fan_out,
        )
        picks = picks_at(table, picked.indices, picked.scores.tolist())
        name = f"round-{len(catalogue.selections) + 1}"
        attempts.append(
            Selected(name if picks else None, strategy, picked.mode, int(eligible.sum()), picks)
        )
        ids, scores = tuple(pick.id for pick in picks), tuple(pick.score for pick in picks)
        record = Selection(name, datetime.now(UTC), strategy, picked.mode, seed, ids, scores)
        return [record] if picks else []

    made: dict[int, list[Record]] = {}  # by how much had been taken when they were made

    def decide_once(catalogue: Catalogue) -> list[Record]:
        """Pick again only if the race was lost to a round or a label, not to a busy ingest."""
        state = len(catalogue.selections) + len(catalogue.labels)
        if state not in made:
            made[state] = decide(catalogue)
        return made[state]

    opened.journal.commit(decide_once)
    return attempts[-1]


def picks_at(table: SampleTable, rows: np.ndarray, scores: Collection[float]) -> list[Pick]:
    samples = map(table.sample, rows.tolist())
    return [Pick(s.id, s.source, s.time, score) for s, score in zip(samples, scores, strict=True)]


def recorded_picks(store: Store, name: str | None) -> tuple[Selection, list[Pick]]:
    """Return a round by its name, or with None the latest."""
    rounds = {selection.id: selection for selection in store.journal.latest().selections}
    if not rounds:
        raise BadValueError(f"the store at {store.url} has no selection yet: run select first")
    latest = next(reversed(rounds))
    if (selection := rounds.get(name or latest)) is None:
        raise BadValueError(f"there is no selection {name!r}: the latest is {latest}")
    table = store.table()
    return selection, picks_at(table, table.rows_with(selection.samples), selection.scores)


def _probabilities(
    store: Store, catalogue: Catalogue, table: SampleTable, fan_out: FanOut
) -> np.ndarray | None:
    """Return the stored model's guesses, in columns that follow the table's classes."""
    if (model := catalogue.model) is None:
        return None
    arrays = (read_array(store.folder, f"{model.name}/{key}") for key in Head.__annotations__)
    probabilities = np.zeros((len(table), len(table.classes)), np.float32)
    columns = [table.classes.index(name) for name in model.classes]
    probabilities[:, columns] = Pool(table.features, fan_out).per_row(
        predict_block, head=Head(*arrays)
    )
    return probabilities


def predict_block(block: Block, head: Head) -> np.ndarray:
    return head.probabilities(block.raw)
