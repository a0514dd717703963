"""The results of federated rounds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from framesift.reports.estimates import Gain, gain_over_splits


@dataclass(frozen=True)
class ClientCurves:
    """An arm is named for its model and its sampling, as in "global, stream"."""

    name: str
    frames: int  # in its stream
    tested: int
    labels: list[int]  # the total after each round, as a mean over runs
    accuracy: dict[str, np.ndarray]  # by arm: runs × rounds, in percent


@dataclass(frozen=True)
class Federation:
    title: str
    budget: int
    clients: list[ClientCurves]
    left_out: dict[str, str]  # the reason, by camera
    overlap: float  # the size of the test side over that of the stream
    device: str
    only_picks: bool

    def means(self) -> dict[str, np.ndarray]:
        arms = self.clients[0].accuracy
        return {arm: np.mean([c.accuracy[arm] for c in self.clients], axis=0) for arm in arms}

    def gain(self, arm: str, other: str) -> Gain:
        means = self.means()
        return gain_over_splits((means[arm] - means[other]).mean(axis=1), self.overlap)

    def figures(self) -> dict[str, Any]:
        return {
            "clients": {
                client.name: {"labels": client.labels}
                | {arm: runs.mean(axis=0).tolist() for arm, runs in client.accuracy.items()}
                for client in self.clients
            },
            "left_out": self.left_out,
        }
