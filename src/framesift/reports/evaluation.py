"""Learning curves from simulated labelling, and the labels that a strategy saves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from framesift.reports.estimates import Gain, gain_over_splits

ACCURACY, RECALL, LOGISTIC, DIVERSITY, SWITCHED = range(5)  # the measures of each round
BUDGET_STEPS = 4000  # of the search for the budget at which random picks catch up


@dataclass(frozen=True)
class Saving:
    """How many labels random picks need to do as well as a strategy does with `own`."""

    own: int
    random: int
    low: int
    high: int
    most: int  # the largest budget of random picks: a figure this large means "or more"


@dataclass(frozen=True)
class Evaluation:
    """Accuracy and mean recall are the default head's, in percent. Diversity is sdiv, in bits."""

    counts: list[int]  # total labels after each round
    further: list[int]  # the same for the extra rounds that only random picks run
    curves: dict[str, np.ndarray]  # by strategy, random last: splits × rounds × measures
    with_all_labels: np.ndarray  # splits × (accuracy, mean recall)
    classes: dict[str, int]  # samples of each
    groups: int
    test_groups: int
    noun: str  # for the groups, such as "videos"
    device: str
    labels_known: bool = False
    only_picks: bool = False  # whether most of the labelled frames are a selector's picks

    @property
    def strategies(self) -> list[str]:
        return [name for name in self.curves if name != "random"]

    def scores(self, strategy: str, measure: int = ACCURACY) -> np.ndarray:
        """Return splits × the rounds that all strategies have."""
        return self.curves[strategy][:, : len(self.counts), measure]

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

    def gain(self, strategy: str, measure: int = ACCURACY) -> Gain:
        """Return the selector's mean gain over random picks, with the same head for both."""
        return self._gain(self.scores(strategy, measure) - self.scores("random", measure))

    def head_gain(self) -> Gain:
        """Return the default head's gain over the logistic one, on the same random picks."""
        return self._gain(self.scores("random") - self.scores("random", LOGISTIC))

    def saving(self, strategy: str, against: int = ACCURACY) -> Saving:
        """Scale the label counts of the random curve until its mean accuracy is the strategy's.

        A single point would say little where the curves have flattened. `against` is LOGISTIC
        for random picks with a logistic head.
        """
        gain = self._gain(self.scores(strategy) - self.scores("random", against))
        counts, own = [*self.counts, *self.further], self.counts[-1]
        rising = np.sort(self.curves["random"][..., against].mean(axis=0))
        budgets = np.geomspace(1, counts[-1], BUDGET_STEPS)
        steps = np.log(np.outer(budgets / own, self.counts))
        means = np.interp(steps, np.log(counts), rising).mean(axis=1)
        reached = self.scores(strategy).mean() + np.array([0, -gain.noise, gain.noise])
        random, low, high = budgets[means.searchsorted(reached).clip(max=BUDGET_STEPS - 1)].round()
        return Saving(own, int(random), int(low), int(high), counts[-1])

    def switch(self, strategy: str) -> int | None:
        """Return the first round in which most splits picked by uncertainty, not diversity."""
        has_switched = self.scores(strategy, SWITCHED).mean(axis=0) >= 0.5
        return int(has_switched.argmax()) if has_switched.any() else None

    def _gain(self, differences: np.ndarray) -> Gain:
        overlap = self.test_groups / (self.groups - self.test_groups)
        return gain_over_splits(differences.mean(axis=1), overlap)
