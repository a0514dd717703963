"""How many times fewer labels `auto` with the default head needs than random with a logistic one.

    python benchmarks/label_efficiency.py SET.npz... [--seeds N]

Each file holds images or features. A run draws a pool of up to 5,000 rows, and labels it in ten
rounds of twice the number of classes, held to between 20 and 50. Random picks go on through the
whole pool. The saving is the labels that they need for the mean accuracy of auto's last three
rounds, over the nine rounds that those stand for. Needs the `benchmarks` extra.
"""

import warnings
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

import numpy as np
from feature_sets import feature_set
from sklearn.linear_model import LogisticRegression

from framesift.api.learning import simulated_rounds
from framesift.models.learner import Learner

ROUNDS, POOL, STEPS = 10, 5000, 15  # the last: of random picks, after those rounds


def measure(path, seeds):
    rows, labels, test, answers = feature_set(path)
    classes = labels.max() + 1
    budget, size = np.clip(2 * classes, 20, 50), min(POOL, int(0.85 * len(rows)))
    further = np.geomspace(ROUNDS * budget, size, STEPS + 1)[1:].astype(int)
    counts = np.r_[budget * np.arange(1, ROUNDS + 1), further]
    baseline, curves = [], {"auto": [], "random": []}
    for seed in range(2 * seeds):
        rng = np.random.default_rng(seed)
        drawn = rng.permutation(len(rows))[:size]
        pool, truth = rows[drawn], labels[drawn]

        def logistic(chosen, pool=pool, truth=truth):
            head = LogisticRegression(C=100, tol=1e-3).fit(pool[chosen], truth[chosen])
            return 100 * head.score(test, answers)

        order = rng.permutation(len(pool))
        baseline.append([logistic(order[:count]) for count in counts])
        learner = Learner(pool, classes)
        for name, runs in curves.items() if seed < seeds else ():
            runs.append(
                [
                    [100 * np.mean(head.probabilities(test).argmax(1) == answers), logistic(chosen)]
                    for chosen, _, head, _ in simulated_rounds(
                        pool, truth, learner, name, counts[:ROUNDS], seed
                    )
                ]
            )
    baseline, means = (
        np.mean(baseline, 0),
        {name: np.mean(runs, 0) for name, runs in curves.items()},
    )
    needed = np.interp(means["auto"][-3:, 0].mean(), np.sort(baseline), counts / budget)
    on_auto, on_random = (mean[:, 0] - mean[:, 1] for mean in means.values())
    return [
        needed / (ROUNDS - 1),
        np.mean(means["auto"][:, 0] - baseline[:ROUNDS]),
        np.mean(means["auto"][:, 1] - baseline[:ROUNDS]),
        on_auto.mean(),
        on_random.mean(),
        on_auto.min(),
        on_random.min(),
    ]


def show(name, figures):
    print(f"{name:24}{figures[0]:8.1f}", *(f"{points:+9.1f}" for points in figures[1:]), flush=True)
    return figures


def main():
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "The number of unique classes")
    print("Times fewer labels; points gained in all, and by the selector. Then the head's gain on")
    print("auto's picks and on random ones: in the mean, and in its worst round.")
    table = np.array([show(Path(path).stem, measure(path, options.seeds)) for path in options.sets])
    show("mean", [np.exp(np.log(table[:, 0]).mean()), *table[:, 1:5].mean(0), *table[:, 5:].min(0)])


if __name__ == "__main__":
    main()
