"""The paper's tables. Each experiment yields the scores of one run."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import rotate
from torch import nn
from torch.optim import SGD, Adam

from framesift import select
from framesift.selectors.round import UNCERTAINTY

from .data import Samples, images, table
from .networks import efficientnet_b0, resnet18, resnext29, small_cnn
from .results import Score
from .rounds import MARGINAL_GAIN, Plan, Run
from .training import Recipe

LEARNING_RATES = {"yeast": 1e-2, "cardiotocography": 1e-2, "landsat": 1e-3}
ANGLES = 45, 90
# The digits that each task calls positive. Packets are picked for the first.
TASKS = {"even": [0, 2, 4, 6, 8], "five or more": [5, 6, 7, 8, 9], "has a loop": [0, 6, 8, 9]}


def tables(folder: Path, plan: Plan, seed: int) -> Iterator[Score]:
    for name, rate in LEARNING_RATES.items():
        train, test = table(folder, name, seed)
        recipe = replace(plan.recipe, optimiser=partial(plan.recipe.optimiser, lr=rate))
        run = Run(train, nn.Flatten, replace(plan, recipe=recipe), seed)
        for strategy, budget, chosen, _ in run.stages():
            yield Score(f"{name}: AUC", strategy, budget, run.model(chosen).auc(test))


def small_images(name: str, folder: Path, plan: Plan, seed: int) -> Iterator[Score]:
    train, test = images(folder, name)
    run = Run(train, small_cnn, plan, seed)
    for strategy, budget, chosen, mode in run.stages():
        yield Score(f"{name}: accuracy", strategy, budget, run.model(chosen).accuracy(test))
        if strategy == "rd-dpp":
            yield Score(f"{name}: % switched", strategy, budget, 100 * (mode == UNCERTAINTY))


def architectures(folder: Path, plan: Plan, seed: int) -> Iterator[Score]:
    train, test = images(folder, "cifar10")
    for network in efficientnet_b0, resnet18, resnext29:
        run = Run(train, partial(network, plan.full), plan, seed)
        for strategy, budget, chosen, _ in run.stages():
            accuracy = run.model(chosen).accuracy(test)
            yield Score(f"{network.__name__}: accuracy", strategy, budget, accuracy)


def domain_shift(folder: Path, plan: Plan, seed: int) -> Iterator[Score]:
    """Train on the picks with as many random images of each other domain, and test on MNIST."""
    (train, test), (fashion, _) = images(folder, "mnist"), images(folder, "fashion-mnist")
    run = Run(train, small_cnn, plan, seed)
    for strategy, budget, chosen, _ in run.stages():
        picked = turned = train[run.rows(chosen)]
        for angle in ANGLES:
            more = _random(train, len(picked), seed + 1000 * angle)
            turned += Samples(rotate(more.inputs, angle, (2, 3), False, order=1), more.labels)
        mixed = picked + _random(fashion, len(picked), seed)
        for name, samples in ("rotated", turned), ("with fashion-mnist", mixed):
            yield Score(f"{name}: accuracy", strategy, budget, run.train(samples).accuracy(test))


def label_shift(folder: Path, plan: Plan, seed: int) -> Iterator[Score]:
    """Pick for one yes-or-no question about a digit, and train on the picks for the others too."""
    train, test = images(folder, "mnist")
    run = Run(_answers(train, "even"), nn.Flatten, plan, seed)
    for strategy, budget, chosen, _ in run.stages():
        for task in TASKS:
            model = run.train(_answers(train[run.rows(chosen)], task))
            for metric in model.f1, model.accuracy:
                yield Score(
                    f"{task}: {metric.__name__}", strategy, budget, metric(_answers(test, task))
                )


def _random(samples: Samples, count: int, seed: int) -> Samples:
    return samples[select(samples.labels[:, None], count, strategy="random", seed=seed).indices]


def _answers(digits: Samples, task: str) -> Samples:
    return Samples(digits.inputs, np.isin(digits.labels, TASKS[task]).astype(np.int64))


TABLES = Plan(
    packets=60,
    packet_size=5,
    opening=3,
    per_round=3,
    budgets=(3, 9, 15),
    strategies=("rd-dpp", "entropy", "margin", "random", "auto"),
    recipe=Recipe(Adam),
)
SMALL_IMAGES = Plan(
    packets=100,
    packet_size=64,
    opening=5,
    per_round=5,
    budgets=(10, 20, 30, 40, 50, 60),
    strategies=("rd-dpp", "rd-dpp-diversity", MARGINAL_GAIN, *TABLES.strategies[1:]),
    recipe=Recipe(partial(Adam, lr=1e-3)),
)
DOMAIN_SHIFT = replace(
    SMALL_IMAGES, budgets=(10, 30, 50), strategies=("rd-dpp", "entropy", "random")
)
LABEL_SHIFT = replace(
    SMALL_IMAGES,
    packet_size=2,
    per_round=10,
    budgets=(20, 40, 60),
    strategies=("rd-dpp", "entropy", "random", "auto"),
    runs=20,
)
ARCHITECTURES = replace(
    DOMAIN_SHIFT,
    packet_size=200,
    per_round=10,
    strategies=("rd-dpp", "k-center", "dpp", "entropy", "margin", "random"),
    recipe=Recipe(partial(SGD, lr=0.01, momentum=0.9, weight_decay=5e-4), decay=0.5),
)
SHORT = Recipe(partial(Adam, lr=3e-3), decay=1, steps=150)
SHORTER = Recipe(partial(Adam, lr=1e-2), decay=1, steps=80)

# Each experiment, the paper's plan for it, and what is cut down for a CPU.
EXPERIMENTS = {
    "tables": (tables, TABLES, {}),
    "mnist": (partial(small_images, "mnist"), SMALL_IMAGES, {"recipe": SHORT}),
    "fashion-mnist": (partial(small_images, "fashion-mnist"), SMALL_IMAGES, {"recipe": SHORT}),
    "domain-shift": (domain_shift, DOMAIN_SHIFT, {"recipe": SHORT}),
    "label-shift": (label_shift, LABEL_SHIFT, {}),
    "architectures": (
        architectures,
        ARCHITECTURES,
        {"recipe": SHORTER, "packet_size": 20, "full": False},
    ),
}
