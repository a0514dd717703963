"""One client's side of a federated round. It reads its own frames, and shares only weights."""

from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np

from framesift.models.bottleneck import Weights, predicted, projected, tuned
from framesift.models.head import normalised
from framesift.selectors.stream_sampler import StreamSampler

STREAM, UNIFORM = "stream", "uniform"
UNIT = np.array([1, 0], np.float32)


@dataclass(frozen=True)
class Client:
    name: str
    features: Any  # a lazy matrix, in the order of its stream
    labels: np.ndarray
    tests: list[np.ndarray]  # for each run, whether each frame is kept for testing


@dataclass(frozen=True)
class Arm:
    """One way of running the rounds, on one split."""

    run: int
    model: str  # "local" or "global"
    sampling: str


@dataclass(frozen=True)
class State:
    weights: Weights
    chosen: np.ndarray  # positions in the client's stream


@dataclass(frozen=True)
class Turn:
    client: Client
    states: dict[Arm, State]  # each stream arm comes before its uniform one
    round: int
    rounds: int
    budget: int
    seed: int
    threads: int | None


def take_turn(turn: Turn) -> tuple[str, dict[Arm, State], str]:
    """Sample this round's part of the stream, get the labels, and fine-tune."""
    from framesift.models.devices import best_device, use_threads

    use_threads(turn.threads)
    raw, device, states, spent = np.asarray(turn.client.features), best_device(), {}, 0
    for arm, state in turn.states.items():
        rows, part = _round_input(turn, raw, arm)
        seed = crc32(repr((turn.seed, arm.run, turn.round, turn.client.name)).encode())
        if arm.sampling == STREAM:
            space = projected(state.weights, rows[np.r_[state.chosen, part]])
            earlier, stream = np.split(normalised(space, np.zeros(1), UNIT), [len(state.chosen)])
            sampler = StreamSampler(space.shape[1], turn.budget, length=len(part), seed=seed)
            sampler.recall(earlier)
            spent = len(picks := part[sampler.replay(stream)])
        else:
            picks = np.random.default_rng(seed).choice(part, spent, replace=False)
        chosen = np.r_[state.chosen, picks]
        weights = tuned(state.weights, rows[chosen], turn.client.labels[chosen], device)
        states[arm] = State(weights, chosen)
    return turn.client.name, states, device


def score_turn(turn: Turn) -> tuple[str, dict[Arm, float]]:
    """Return each arm's accuracy on the client's test frames, in percent."""
    raw, scores = np.asarray(turn.client.features), {}
    for arm, state in turn.states.items():
        is_test = turn.client.tests[arm.run]
        guesses = predicted(state.weights, _round_input(turn, raw, arm)[0][is_test])
        scores[arm] = 100 * float(np.mean(guesses == turn.client.labels[is_test]))
    return turn.client.name, scores


def _round_input(turn: Turn, raw: np.ndarray, arm: Arm) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows centred on the stream so far and L2-normalised, and this round's part.

    The mean stays with the client, and takes its camera's background out of what it shares.
    """
    parts = np.array_split(np.flatnonzero(~turn.client.tests[arm.run]), turn.rounds)
    centre = raw[np.concatenate(parts[: turn.round + 1])].mean(axis=0, dtype=np.float32)
    return normalised(raw, centre, UNIT), parts[turn.round]
