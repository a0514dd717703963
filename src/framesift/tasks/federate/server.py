"""The server's side of federated rounds: a client a camera, and the mean of their weights."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from itertools import product

import numpy as np
from safetensors.numpy import save

from framesift.errors import BadValueError, TooFewLabelsError
from framesift.execution.progress import track
from framesift.execution.workers import Workers
from framesift.models.bottleneck import averaged, initial_weights
from framesift.reports.content import shared_folder, short_name
from framesift.reports.federation import ClientCurves, Federation
from framesift.storage.files import Folder
from framesift.storage.table import SampleTable
from framesift.tasks.evaluate.report import Written, save_pages
from framesift.tasks.federate.client import (
    STREAM,
    UNIFORM,
    Arm,
    Client,
    State,
    Turn,
    score_turn,
    take_turn,
)
from framesift.tasks.select.splits import TEST_SHARE, for_testing, grouped
from framesift.tasks.stream.replay import streams
from framesift.tasks.train.labelled import are_picks, require_labels

LOCAL, GLOBAL = "local", "global"
RUNS = 4  # each with its own split and seed, to tell a difference from noise
MOST_FRAMES = 20_000  # of a longer stream, evenly spaced ones are used


@dataclass(frozen=True)
class Network:
    """The clients, and their weights and labels after the rounds so far."""

    clients: list[Client]
    classes: list[str]
    left_out: dict[str, str]
    only_picks: bool
    rounds: int
    budget: int
    seed: int
    states: dict[str, dict[Arm, State]]  # by client
    history: tuple[dict[str, dict[Arm, tuple[int, float]]], ...] = ()  # labels and accuracy
    device: str = "cpu"


def enrol(table: SampleTable, budget: int, rounds: int, aggregate: bool, seed: int) -> Network:
    """Make a client of each camera that has enough labels for a stream and a test set."""
    wanted = (table.labels >= 0) & ~table.held_out()
    try:
        require_labels(table, np.flatnonzero(wanted))
    except TooFewLabelsError as lack:
        raise TooFewLabelsError(
            f"there is nothing to learn from, because {lack}: clients get their labels from the "
            "store, so label videos or ranges of time first"
        ) from None
    codes, cameras = np.unique(table.labels[wanted]), table.cameras()[0]
    folder, clients = shared_folder(cameras), []
    left_out = {short_name(camera, folder): "it has no labels" for camera in cameras}
    for camera, rows, _ in streams(table, wanted):
        name, rows = short_name(camera, folder), rows[:: -(-len(rows) // MOST_FRAMES)]
        groups = grouped(table, np.sort(rows), cut_videos=not np.ptp(table.sources[rows]))
        rows = rows[np.isin(rows, groups.rows)]
        numbers = groups.numbers[groups.rows.searchsorted(rows)]
        labels, left_out[name] = codes.searchsorted(table.labels[rows]), "it has too few labels"
        if numbers.max(initial=0):
            tests = [for_testing(numbers, labels, seed + run) for run in range(RUNS)]
            if min(np.count_nonzero(~is_test) for is_test in tests) >= rounds:
                clients.append(Client(name, table.features[rows], labels, tests))
                del left_out[name]
    if not clients:
        raise BadValueError(f"no camera has labelled frames enough for a test and {rounds} rounds")
    if not any(np.ptp(client.labels) for client in clients):
        raise BadValueError(
            "each camera has one class, so a client has nothing to tell apart: if the folders are "
            "classes, name the real cameras with `ingest(camera=...)`"
        )
    models = [LOCAL, GLOBAL] if aggregate else [LOCAL]
    start = {
        Arm(run, model, sampling): State(weights, np.empty(0, np.int64))
        for run in range(RUNS)
        for weights in [initial_weights(table.features.dim, len(codes), seed + run)]
        for model, sampling in product(models, (STREAM, UNIFORM))
    }
    return Network(
        clients=clients,
        classes=[table.classes[code] for code in codes],
        left_out=left_out,
        only_picks=are_picks(table, np.flatnonzero(wanted)),
        rounds=rounds,
        budget=budget,
        seed=seed,
        states={client.name: start for client in clients},
    )


def federated_round(network: Network, workers: Workers) -> Network:
    """Have every client sample and train, average the global arms' weights, and test."""
    # A client's matrices are too small to share out, but a Dask worker keeps its own setting.
    number, threads = len(network.history), workers.threads_each(len(network.clients)) and 1
    turn = partial(
        Turn,
        round=number,
        rounds=network.rounds,
        budget=network.budget,
        seed=network.seed,
        threads=threads,
    )
    turns = [turn(client, network.states[client.name]) for client in network.clients]
    running = workers.completed(take_turn, turns, wants_gpu=True)
    results = sorted(track(running, f"Round {number + 1}", len(turns)), key=lambda r: r[0])
    states = {name: own for name, own, _ in results}
    for arm in (arm for arm in turns[0].states if arm.model == GLOBAL):
        theirs = [own[arm] for own in states.values()]
        mean = averaged([state.weights for state in theirs], [len(s.chosen) for s in theirs])
        for own in states.values():
            own[arm] = replace(own[arm], weights=mean)
    turns = [turn(client, states[client.name]) for client in network.clients]
    outcome = {
        name: {arm: (len(states[name][arm].chosen), score) for arm, score in scores.items()}
        for name, scores in workers.completed(score_turn, turns)
    }
    return replace(
        network, states=states, history=(*network.history, outcome), device=results[0][2]
    )


def write_federation(store: Folder, network: Network, to: str | None) -> tuple[Federation, Written]:
    """Write the report, and beside it in the store the first run's stream models."""
    from framesift.reports.render import federation_pages

    name = f"federated-{datetime.now(UTC):%Y-%m-%dT%H%M%S}"
    for number, client in enumerate(network.clients):
        for arm, state in network.states[client.name].items():
            if not arm.run and arm.sampling == STREAM and (arm.model == LOCAL or not number):
                is_local = arm.model == LOCAL
                notes = {"classes": json.dumps(network.classes), "client": client.name * is_local}
                file = f"client-{number + 1}" if is_local else GLOBAL
                store.write(f"reports/{name}/{file}.safetensors", save(state.weights, notes))
    federation = Federation(
        title="Federated rounds",
        budget=network.budget,
        clients=[_curves(network, client) for client in network.clients],
        left_out=network.left_out,
        overlap=TEST_SHARE / (1 - TEST_SHARE),
        device=network.device,
        only_picks=network.only_picks,
    )
    return federation, save_pages(store, name, to, partial(federation_pages, federation))


def _curves(network: Network, client: Client) -> ClientCurves:
    runs: dict[str, list[list[tuple[int, float]]]] = {}
    for arm in network.states[client.name]:
        line = [outcome[client.name][arm] for outcome in network.history]
        runs.setdefault(f"{arm.model}, {arm.sampling}", []).append(line)
    tested = round(float(np.mean([is_test.sum() for is_test in client.tests])))
    labels = np.array(runs[f"{LOCAL}, {STREAM}"])[..., 0].mean(axis=0).round().astype(int).tolist()
    accuracy = {arm: np.array(lines)[..., 1] for arm, lines in runs.items()}
    frames = len(client.labels) - tested
    return ClientCurves(client.name, frames=frames, tested=tested, labels=labels, accuracy=accuracy)
