"""Train a new network on some samples, and score it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, count, islice

import numpy as np
import torch
from scipy.stats import mannwhitneyu
from torch import nn

from framesift.models.devices import best_device, fast_precision

from .data import Samples

BATCH, EPOCHS, READ_AT_ONCE = 64, 100, 256


@dataclass(frozen=True)
class Recipe:
    optimiser: Callable[..., torch.optim.Optimizer]
    decay: float = 0  # how far the learning rate goes down a cosine that ends at zero
    steps: int | None = None  # cuts training down: this many batches, in bfloat16 where it is fast


class Model:
    """A linear layer on what `body()` makes. The seed sets the first weights and the batches."""

    def __init__(
        self, body: Callable[[], nn.Module], classes: int, train: Samples, recipe: Recipe, seed: int
    ) -> None:
        torch.manual_seed(seed)
        self._device = best_device()
        self._half = bool(recipe.steps) and fast_precision(self._device) == torch.bfloat16
        self._body = body()
        self._head = nn.Linear(self._body(torch.from_numpy(train.inputs[:2])).shape[1], classes)
        network = nn.Sequential(self._body, self._head)
        network.to(self._device, memory_format=torch.channels_last)
        inputs, labels = self._tensor(train.inputs), self._tensor(train.labels)
        steps = recipe.steps or EPOCHS * -(-len(train) // BATCH)
        optimiser = recipe.optimiser(network.parameters(), fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: (1 + np.cos(np.pi * recipe.decay * step / steps)) / 2
        )
        epochs = (torch.randperm(len(train)).split(BATCH) for _ in count())
        for batch in islice(chain.from_iterable(epochs), steps):
            with self._precision():
                loss = nn.functional.cross_entropy(network(inputs[batch]), labels[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        network.eval()

    @torch.no_grad()
    def read(self, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
        """Return their features and their probabilities."""
        with self._precision():
            parts = [self._body(part) for part in self._tensor(samples.inputs).split(READ_AT_ONCE)]
        features = torch.cat(parts).float()
        return features.numpy(force=True), self._head(features).softmax(1).numpy(force=True)

    def accuracy(self, test: Samples) -> float:
        return 100 * np.mean(self._guesses(test) == test.labels)

    def f1(self, test: Samples) -> float:
        """The mean over the test's classes."""
        classes = np.unique(test.labels)[:, None]
        guessed, true = self._guesses(test) == classes, test.labels == classes
        return 100 * np.mean(2 * (guessed & true).sum(1) / (guessed.sum(1) + true.sum(1)))

    def auc(self, test: Samples) -> float:
        """The area under the ROC curve of each class against the rest, as a mean over classes."""
        probabilities, areas = self.read(test)[1], []
        for label in np.unique(test.labels):
            own, rest = (probabilities[(test.labels == label) == side, label] for side in (1, 0))
            areas.append(mannwhitneyu(own, rest, method="asymptotic")[0] / len(own) / len(rest))
        return 100 * np.mean(areas)

    def _guesses(self, test: Samples) -> np.ndarray:
        return self.read(test)[1].argmax(axis=1)

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values).to(self._device)

    def _precision(self) -> torch.autocast:
        return torch.autocast(self._device, torch.bfloat16, self._half)
