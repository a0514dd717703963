"""Learning curves from simulated labelling, and the labels that a strategy saves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from framesift.reports.estimates import Gain, gain_over_splits
from framesift.reports.outlook import TimesFewer

ACCURACY, RECALL, LOGISTIC, DIVERSITY, SWITCHED = range(5)  # the measures of each round
MAP50, DRAWN = range(2)  # the same for boxes
BUDGET_STEPS = 4000  # of the search for the budget at which random picks catch up
ESTIMATE_ERROR = 1.9  # nine estimates in ten are within this factor of the true saving


@dataclass(frozen=True)
class Saving:
    """How many labels random picks need to do as well as a strategy does with `own`."""

    own: int
    random: int
    low: int
    high: int
    most: int  # the largest budget of random picks: a figure this large means "or more"


@dataclass(frozen=True)
class Curves:
    """Strategies and random picks on the same splits. The first measure is the main score."""

    counts: list[int]  # total labels after each round
    further: list[int]  # the same for the extra rounds that only random picks run
    curves: dict[str, np.ndarray]  # by strategy, random last: splits × rounds × measures
    with_all_labels: np.ndarray  # splits × the first measures
    classes: dict[str, int]  # samples, or boxes, of each
    groups: int
    test_groups: int
    noun: str  # for the groups, such as "videos"
    device: str
    labels_known: bool = False
    # Whether most labelled frames are a selector's picks. For classes, the curves are then against
    # a model's guesses.
    only_picks: bool = False

    @property
    def strategies(self) -> list[str]:
        return [name for name in self.curves if name != "random"]

    def scores(self, strategy: str, measure: int = ACCURACY) -> np.ndarray:
        """Return splits × the rounds that all strategies have."""
        return self.curves[strategy][:, : len(self.counts), measure]

    def gain(self, strategy: str, measure: int = ACCURACY) -> Gain:
        """Return the selector's mean gain over random picks, with the same head for both."""
        return self._gain(self.scores(strategy, measure) - self.scores("random", measure))

    def saving(self, strategy: str, against: int = ACCURACY) -> Saving:
        """Scale the label counts of the random curve until its mean accuracy is the strategy's.

        A single point would say little where the curves have flattened. `against` is LOGISTIC
        for random picks with a logistic head.
        """
        counts = np.array([*self.counts, *self.further])
        return self._saving(strategy, against, counts[: len(self.counts)], counts)

    def times_fewer(self) -> TimesFewer:
        """Return the first strategy's saving."""
        saving = self.saving(self.strategies[0])
        times, low, high = (at / saving.own for at in (saving.random, saving.low, saving.high))
        if self.only_picks:
            low, high = times / ESTIMATE_ERROR, times * ESTIMATE_ERROR
        method: Any = "estimate" if self.only_picks else "simulation"
        return TimesFewer(round(times, 2), round(low, 2), round(high, 2), method)

    def _saving(self, strategy: str, against: int, spent: np.ndarray, counts: np.ndarray) -> Saving:
        """`spent` is the strategy's cost after each round, and `counts` that of random picks."""
        gain, own = self._gain(self.scores(strategy) - self.scores("random", against)), spent[-1]
        rising = np.sort(self.curves["random"][..., against].mean(axis=0))
        budgets = np.geomspace(1, counts[-1], BUDGET_STEPS)
        steps = np.log(np.outer(budgets / own, spent))
        means = np.interp(steps, np.log(counts), rising).mean(axis=1)
        reached = self.scores(strategy).mean() + np.array([0, -gain.noise, gain.noise])
        random, low, high = budgets[means.searchsorted(reached).clip(max=BUDGET_STEPS - 1)].round()
        return Saving(round(own), int(random), int(low), int(high), round(counts[-1]))

    def _gain(self, differences: np.ndarray) -> Gain:
        overlap = self.test_groups / (self.groups - self.test_groups)
        return gain_over_splits(differences.mean(axis=1), overlap)


@dataclass(frozen=True)
class Evaluation(Curves):
    """Accuracy and mean recall are the default head's, in percent. Diversity is sdiv, in bits."""

    def means(self) -> dict[str, dict[str, list[Any]]]:
        measures = {
            "accuracy": ACCURACY,
            "mean_recall": RECALL,
            "logistic": LOGISTIC,
            "sdiv": DIVERSITY,
        }
        return {
            name: {"labels": [*self.counts]}
            | {key: self.scores(name, at).mean(axis=0).tolist() for key, at in measures.items()}
            for name in self.curves
        }

    def head_gain(self) -> Gain:
        """Return the default head's gain over the logistic one, on the same random picks."""
        return self._gain(self.scores("random") - self.scores("random", LOGISTIC))

    def switch(self, strategy: str) -> int | None:
        """Return the first round in which most splits picked by uncertainty, not diversity."""
        has_switched = self.scores(strategy, SWITCHED).mean(axis=0) >= 0.5
        return int(has_switched.argmax()) if has_switched.any() else None


@dataclass(frozen=True)
class BoxEvaluation(Curves):
    """A label is a frame with its boxes. The measures are mAP50 in percent, and boxes drawn."""

    def means(self) -> dict[str, dict[str, list[Any]]]:
        return {
            name: {"labels": self.frames(name), "boxes": mean[:, DRAWN].tolist()}
            | {"map50": mean[:, MAP50].tolist()}
            for name, curve in self.curves.items()
            for mean in [curve.mean(axis=0)]
        }

    def frames(self, strategy: str) -> list[int]:
        """Return the frames after each of a strategy's rounds."""
        return [*self.counts, *self.further][: self.curves[strategy].shape[1]]

    def boxes(self, strategy: str) -> np.ndarray:
        """Return the boxes drawn after each of a strategy's rounds."""
        return self.curves[strategy][..., DRAWN].mean(axis=0)

    def box_saving(self, strategy: str) -> Saving:
        """As `saving`, in boxes drawn."""
        own, random = (self.boxes(name).clip(1) for name in (strategy, "random"))
        return self._saving(strategy, MAP50, own, random)
