"""The parts of a report that are read from the store: stills, timelines, coverage and the map."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import numpy as np

from framesift.errors import Failure
from framesift.execution.workers import Workers
from framesift.reports.assessment import Assessment
from framesift.reports.box_assessment import BoxAssessment
from framesift.reports.content import (
    SHEET_PICKS,
    Diversity,
    PoolMap,
    RoundView,
    Shown,
    Timeline,
)
from framesift.reports.drawing import DETAILED, ENLARGED, THUMBNAIL, Outline, thumbnail
from framesift.selectors.coding_rate import semantic_diversity
from framesift.selectors.coverage import coverage
from framesift.selectors.pool import Pool
from framesift.selectors.round import DIVERSITY, UNCERTAINTY
from framesift.storage.records import BOXES, MICROSECONDS, source_id_of
from framesift.storage.table import SampleTable
from framesift.tasks.predict.boxes import suggested_boxes
from framesift.tasks.select.picks import Pick, find_round, pick_at, recorded_picks
from framesift.tasks.select.stills import encode_picks, saved_name

COVERAGE_ROWS, RANDOM_RUNS = 20_000, 5
MISTAKES = 14
ENLARGED_PICKS = 60  # of more, a page has smaller pictures
MAP_ROWS, MAP_PICKS = 2000, 500
DIVERSITY_PICKS, DIVERSITY_ROUNDS = 5000, 30


def round_view(
    table: SampleTable,
    selection: str,
    stream_ids: Sequence[str],
    pool: np.ndarray,
    workers: Workers,
) -> tuple[RoundView, list[Failure]]:
    """Save the picks' stills. Also return the sources of those that could not be had."""
    picks = recorded_picks(table, round_ := find_round(table.snapshot, selection))
    picked, streamed = table.rows_with(pick.id for pick in picks), table.rows_with(stream_ids)
    stream_picks = [pick_at(table, row) for row in streamed[:SHEET_PICKS]]
    sheet = picks[:SHEET_PICKS]
    covers = [_cover(table, pick) for pick in sheet if pick.end is not None]
    _, gone = encode_picks(table.snapshot, picks + stream_picks, workers)
    encode_picks(table.snapshot, covers, workers)

    def times(rows: np.ndarray, number: int) -> list[float]:
        return (table.times[rows[table.sources[rows] == number]] / MICROSECONDS).tolist()

    timelines = [
        Timeline(
            source=table.source_names[n],
            duration=int(table.durations[n]) / MICROSECONDS,
            picks=times(picked, n),
            streamed=times(streamed, n),
        )
        for n in np.unique(table.sources[np.r_[pool, picked, streamed]])
        if table.kinds[n] in ("video", "stream")
    ]
    of_boxes = table.target.name == BOXES
    # A labeller who saw predictions on a test set would be nudged toward the model.
    drawn = _suggestions(table, sheet) if of_boxes and not (round_.held or round_.packet) else {}
    view = RoundView(
        selection=round_.id,
        strategy=round_.strategy,
        mode=round_.mode,
        samples=len(pool),
        picked=len(picks),
        picks=_shown(table, sheet, drawn),
        streamed_count=len(streamed),
        streamed=_shown(table, stream_picks),
        timelines=timelines,
        coverage={} if of_boxes else _coverage(table, pool, picked, round_.strategy),
        has_suggestions=any(drawn.values()),
    )
    return view, gone


def mistakes(table: SampleTable, model: Assessment, workers: Workers) -> list[Shown]:
    picks = [
        pick_at(table, row, 0, f"taken for {guess}")
        for at in model.worst(MISTAKES)
        for guess in [model.classes[model.guess[at]]]
        for row in table.rows_with([model.ids[at]])
    ]
    encode_picks(table.snapshot, picks, workers)
    return _shown(table, picks)


def box_misses(table: SampleTable, model: BoxAssessment, workers: Workers) -> list[Shown]:
    picks = [
        pick_at(table, row, 0, f"{miss.missed:,} missed, {miss.wrong:,} wrong")
        for miss in model.misses
        for row in table.rows_with([miss.id])
    ]
    encode_picks(table.snapshot, picks, workers)
    return _shown(table, picks, {miss.id: miss.outlines for miss in model.misses}, DETAILED)


def pool_map(table: SampleTable, pool: np.ndarray) -> PoolMap | None:
    if len(pool) < 3 or table.features.dim < 2:
        return None
    rng, taken = np.random.default_rng(0), table.taken()
    sample = np.sort(rng.choice(pool, min(len(pool), MAP_ROWS), replace=False))
    picks = taken[np.isin(taken, pool)][-MAP_PICKS:]
    rows = _unit_rows(table, sample, picks)
    axes = np.linalg.eigh(rows[: len(sample)].T @ rows[: len(sample)])[1][:, :-3:-1]
    points, of_picks = np.split(rows @ axes, [len(sample)])
    return PoolMap(points, table.labels[sample], table.classes, of_picks)


def diversity_of_rounds(table: SampleTable) -> Diversity | None:
    """Return sdiv of the labelled picks after each round, if two rounds have some."""
    rounds = [
        (round_.mode, rows)
        for round_ in table.rounds
        if round_.released is None and not round_.held
        for every in [table.picked(round_)]
        if len(rows := every[table.labels[every] >= 0])
    ][:DIVERSITY_ROUNDS]
    ends = [end for end in accumulate(len(rows) for _, rows in rounds) if end <= DIVERSITY_PICKS]
    if len(ends) < 2:
        return None
    picks = np.concatenate([rows for _, rows in rounds[: len(ends)]])
    sample = np.random.default_rng(0).choice(len(table), min(len(table), MAP_ROWS), replace=False)
    rows, labels = _unit_rows(table, sample, picks)[len(sample) :], table.labels[picks]
    modes = [mode for mode, _ in rounds[: len(ends)]]
    switches = (n for n, mode in enumerate(modes) if mode == UNCERTAINTY and DIVERSITY in modes[:n])
    bits = [semantic_diversity(rows[:end], labels[:end]) for end in ends]
    return Diversity(bits, next(switches, None))


def _unit_rows(table: SampleTable, sample: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return both kinds of row, centred on the sample and L2-normalised."""
    raw = np.asarray(table.features[np.r_[sample, others]])
    return Pool(raw, scaling=Pool.of(raw[: len(sample)]).scaling).take(np.arange(len(raw)))


def _suggestions(table: SampleTable, picks: list[Pick]) -> dict[str, list[Outline]]:
    suggested = suggested_boxes(table, table.rows_with(pick.id for pick in picks))
    return {
        pick.id: [Outline("predicted", area, name) for name, area in boxes]
        for pick, (boxes, _) in zip(picks, suggested, strict=True)
    }


def _shown(
    table: SampleTable,
    picks: list[Pick],
    outlines: Mapping[str, Sequence[Outline]] = {},
    size: tuple[int, int] = THUMBNAIL,
) -> list[Shown]:
    def shown(pick: Pick, row: int) -> Shown:
        jpeg, drawn = (
            table.snapshot.folder.read(saved_name(_cover(table, pick))),
            outlines.get(pick.id, ()),
        )
        return Shown(
            id=pick.id,
            source=pick.source,
            time=pick.time,
            reason=pick.reason,
            label=table.sample(row).label,
            jpeg=jpeg and thumbnail(jpeg, drawn, size),
            large=jpeg
            and thumbnail(jpeg, drawn, ENLARGED if len(picks) <= ENLARGED_PICKS else DETAILED),
            end=pick.end,
        )

    return list(map(shown, picks, table.rows_with(pick.id for pick in picks)))


def _cover(table: SampleTable, pick: Pick) -> Pick:
    """Return the frame that shows a pick: of a packet, the middle one."""
    if pick.end is None:
        return pick
    start, end = (round(time * MICROSECONDS) for time in (pick.time, pick.end))
    rows = table.rows_between(source_id_of(pick.id), start, end)
    return pick_at(table, (rows.start + rows.stop) // 2)


def _coverage(
    table: SampleTable, pool: np.ndarray, picked: np.ndarray, strategy: str
) -> dict[str, np.ndarray]:
    """Return the percentage covered after each pick, for random picks and for the round's.

    Every round measures on the same sample of the pool, so that coverage only grows.
    """
    rng, earlier = np.random.default_rng(0), np.setdiff1d(table.taken(), picked)
    earlier = earlier[~table.held_out()[earlier]]
    pool = pool if len(pool) else picked
    sample = np.sort(rng.choice(pool, min(len(pool), COVERAGE_ROWS), replace=False))
    rows, before = (np.asarray(table.features[some]) for some in (sample, earlier))
    offered = np.union1d(np.setdiff1d(pool, earlier), picked)
    draws = [rng.choice(offered, len(picked), replace=False) for _ in range(RANDOM_RUNS)]
    *random, own = (
        100 * coverage(rows, np.asarray(table.features[some]), before) for some in (*draws, picked)
    )
    return {"random": np.mean(random, axis=0), strategy: own}
