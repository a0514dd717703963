"""Replay the stream sampler over stored frames, as each camera would have seen them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from framesift.execution.progress import track
from framesift.execution.workers import Workers
from framesift.selectors.stream_sampler import REMEMBERED, StreamSampler
from framesift.storage.features import Features
from framesift.storage.journal import Journal
from framesift.storage.records import MICROSECONDS
from framesift.storage.table import SampleTable
from framesift.tasks.select.candidates import junk_left_out, narrowed, unlike_rejected
from framesift.tasks.select.picks import Pick, pick_at
from framesift.tasks.select.request import Rate, Request, Scope
from framesift.tasks.select.rounds import Choice, Selected, record_round

STRATEGY, MODE, REASON = "stream", "diversity", "new enough when it came in the stream"
BLOCK_ROWS = 8192


@dataclass(frozen=True)
class CameraStream:
    number: int
    features: Features  # in the order of the stream
    clock: np.ndarray
    earlier: Features  # its picks of earlier rounds
    budget: Rate


def replay(
    journal: Journal, request: Request, budget: Rate, steady: bool, workers: Workers, dry_run: bool
) -> Selected:
    """Record the picks of all cameras as one round."""

    def choose(table: SampleTable, kept: list[Pick]) -> Choice:
        """Replay all anew after a conflict, since each decision depends on those before it."""
        offered, taken = narrowed(table, request.scope), table.taken()
        offered &= unlike_rejected(table, workers.fan_out)
        offered[taken] = False
        rows = _replayed(table, offered, taken, budget, request.seed, steady, workers)
        picks = [pick_at(table, row, 1, REASON) for row in rows]
        return Choice(picks, MODE, int(offered.sum()), junk=junk_left_out(table, request.scope))

    return record_round(journal, request, choose, dry_run=dry_run)


def replay_stream(
    table: SampleTable, scope: Scope, budget: int, seed: int, workers: Workers
) -> list[str]:
    """Return the ids that the sampler would take, whatever was picked. Record nothing."""
    offered = narrowed(table, scope)
    rows = _replayed(table, offered, np.empty(0, int), Rate(budget), seed, True, workers)
    return [table.id_of(row) for row in rows]


def streams(table: SampleTable, wanted: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield each camera with its rows in the order of recording, and their times in seconds.

    Frames go by the clock if each of the camera's sources states its start. A file's date is too
    weak a guess, so otherwise the sources follow one another by name.
    """
    names, cameras = table.cameras()
    is_dated, lengths = table.states_start, np.maximum(table.durations, MICROSECONDS)
    moments, rows = table.moments(), np.flatnonzero(wanted)
    rows = rows[np.argsort(cameras[rows], kind="stable")]
    for own in np.split(rows, np.flatnonzero(np.diff(cameras[rows])) + 1) if len(rows) else ():
        used, places = np.unique(table.sources[own], return_inverse=True)
        starts = lengths[used].cumsum() - lengths[used]
        clock = moments[own] if is_dated[used].all() else (starts[places] + table.times[own]) / 1e6
        order = np.argsort(clock, kind="stable")
        yield names[cameras[own[0]]], own[order], clock[order]


def replay_client(client: CameraStream, seed: int, steady: bool) -> tuple[int, np.ndarray]:
    (count, dim), per = client.features.shape, client.budget.per
    length, seed = None if per else count, seed + client.number
    sampler = StreamSampler(
        dim, client.budget.count, length=length, per=per, seed=seed, steady=steady, centre=True
    )
    sampler.recall(client.earlier)
    taken = [
        start + sampler.replay(client.features[block], client.clock[block])
        for start in range(0, count, BLOCK_ROWS)
        for block in [slice(start, start + BLOCK_ROWS)]
    ]
    return client.number, np.concatenate(taken)


def _replayed(
    table: SampleTable,
    offered: np.ndarray,
    taken: np.ndarray,
    budget: Rate,
    seed: int,
    steady: bool,
    workers: Workers,
) -> list[int]:
    cameras, of_row = list(streams(table, offered)), table.cameras()[1]
    sizes = np.array([len(rows) for _, rows, _ in cameras], np.int64)
    counts = [budget.count] * len(sizes) if budget.per else _shares(budget.count, sizes, seed)
    clients = [
        CameraStream(
            number=n,
            features=table.features[rows],
            clock=clock,
            earlier=table.features[earlier],
            budget=Rate(count, budget.per),
        )
        for n, ((_, rows, clock), count) in enumerate(zip(cameras, counts, strict=True))
        for earlier in [taken[of_row[taken] == of_row[rows[0]]][-REMEMBERED:]]
        if count
    ]
    running = workers.completed(partial(replay_client, seed=seed, steady=steady), clients)
    picks = dict(track(running, "Replaying the cameras", len(clients)))
    return [row for number in sorted(picks) for row in cameras[number][1][picks[number]].tolist()]


def _shares(budget: int, sizes: np.ndarray, seed: int) -> list[int]:
    """Share a budget equally, except that no camera gets more than it has frames."""
    shares = [0] * len(sizes)
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), sizes))
    for served, camera in enumerate(order):
        shares[camera] = min(int(sizes[camera]), budget // (len(sizes) - served))
        budget -= shares[camera]
    return shares
