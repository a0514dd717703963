"""The paper's packet setting: make packets by k-means, then pick, train, and pick again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from warnings import catch_warnings

import numpy as np
from scipy.cluster.vq import kmeans2
from torch import nn

from framesift import select_packets
from framesift.selectors.packet_scores import packet_scores
from framesift.selectors.packets import Packets
from framesift.selectors.pool import Pool

from .data import Samples
from .training import Model, Recipe

MARGINAL_GAIN = "marginal rate gain"  # Table 4's baseline, which is no strategy of the product


@dataclass(frozen=True)
class Plan:
    """`opening`, `per_round` and `budgets` are in packets. A budget leaves the opening out."""

    packets: int
    packet_size: int
    opening: int
    per_round: int
    budgets: tuple[int, ...]
    strategies: tuple[str, ...]
    recipe: Recipe
    runs: int = 10
    full: bool = True  # whether networks have their full size


class Run:
    """One seed. Its strategies share the packets, the opening and the network's first weights."""

    def __init__(
        self, train: Samples, body: Callable[[], nn.Module], plan: Plan, seed: int
    ) -> None:
        self._body, self._plan, self._seed = body, plan, seed
        self._classes = int(train.labels.max()) + 1
        if body is nn.Flatten:  # a linear model's features are its inputs
            points = train.inputs.reshape(len(train), -1)
        else:
            points = self.train(train).read(train)[0]
        self._rows = k_means_packets(points, plan.packets, plan.packet_size, seed)
        self._pool = train[self._rows]
        self._numbers = np.repeat(np.arange(plan.packets), plan.packet_size)
        # Strategies that have picked the same packets share one model.
        self.model = cache(lambda chosen: self.train(train[self.rows(chosen)]))
        self._view = cache(lambda chosen: self.model(chosen).read(self._pool))

    def train(self, samples: Samples) -> Model:
        return Model(self._body, self._classes, samples, self._plan.recipe, self._seed)

    def rows(self, chosen: frozenset[int]) -> np.ndarray:
        """Return the training rows that some packets hold."""
        return self._rows[np.isin(self._numbers, list(chosen))]

    def stages(self) -> Iterator[tuple[str, int, frozenset[int], str | None]]:
        """Yield a strategy, a budget, the packets that it holds by then, and its last mode."""
        plan = self._plan
        for strategy in plan.strategies:
            chosen, mode = self._pick("random", plan.opening, [], None)
            for spent in range(plan.per_round, max(plan.budgets) + 1, plan.per_round):
                picks, mode = self._pick(strategy, plan.per_round, chosen, mode)
                chosen = chosen + picks
                if spent in plan.budgets:
                    yield strategy, spent, frozenset(chosen), mode

    def _pick(
        self, strategy: str, budget: int, chosen: list[int], mode: str | None
    ) -> tuple[list[int], str | None]:
        labels = self._pool.labels
        if strategy == "random":  # it reads no features, so no model is trained for it
            features, probabilities = labels[:, None], None
        else:
            features, probabilities = self._view(frozenset(chosen))
        if strategy == MARGINAL_GAIN:
            packets = Packets(Pool.of(features).gathered, self._numbers, labels)
            scores = packet_scores(*packets.samples_of(np.array(chosen)), packets)
            scores[chosen] = -np.inf
            return np.argsort(-scores)[:budget].tolist(), None
        picked = select_packets(
            features,
            self._numbers,
            budget,
            strategy=strategy,
            chosen=chosen,
            labels=labels,
            probabilities=probabilities,
            mode=mode,
            seed=self._seed * self._plan.packets + len(chosen),
        )
        return picked.indices.tolist(), picked.mode


def k_means_packets(points: np.ndarray, count: int, size: int, seed: int) -> np.ndarray:
    """Return `size` random rows of each of `count` clusters, one cluster after another.

    A cluster with too few gives the rows nearest its centre.
    """
    rng = np.random.default_rng(seed)
    with catch_warnings(action="ignore", category=UserWarning):  # of an empty cluster
        centres, clusters = kmeans2(points, count, minit="points", seed=rng)
    packets = []
    for cluster, centre in enumerate(centres):
        members = np.flatnonzero(clusters == cluster)
        if len(members) < size:
            members = np.linalg.norm(points - centre, axis=1).argsort()[:size]
        packets.append(rng.choice(members, size, replace=False))
    return np.concatenate(packets)
