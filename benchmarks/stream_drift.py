"""The stream paper's third experiment: 60 picks from CIFAR-10 under drift.

    python benchmarks/stream_drift.py CIFAR10.npz PICTURE.png [--runs N]

The file holds images or features. A client's bottleneck and head are tuned on the first 1,000
training rows. The others stream past in the order of their first principal component. A fresh
logistic head is trained on the picks alone. Needs the `benchmarks` extra.
"""

from argparse import ArgumentParser, RawDescriptionHelpFormatter

import numpy as np
from feature_sets import feature_set
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import TSNE
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

from framesift import StreamSampler
from framesift.models.bottleneck import initial_weights, predicted, projected, tuned

BUDGET, TUNING_ROWS, DRAWN = 60, 1000, 1500


def draw(space, guesses, picks, path):
    drawn = np.random.default_rng(0).choice(len(space), min(DRAWN, len(space)), replace=False)
    shown = np.union1d(picks, drawn)
    points = TSNE(random_state=0).fit_transform(space[shown])
    grid = np.meshgrid(*(np.linspace(axis.min() - 3, axis.max() + 3, 200) for axis in points.T))
    regions = (
        KNeighborsClassifier(9).fit(points, guesses[shown]).predict(np.reshape(grid, (2, -1)).T)
    )
    axes, colours = (
        Figure((5, 4), layout="tight").subplots(),
        {"cmap": "tab10", "vmin": 0, "vmax": 9},
    )
    axes.pcolormesh(*grid, regions.reshape(200, 200), alpha=0.25, **colours)
    axes.scatter(*points.T, s=4, c=guesses[shown], linewidths=0, **colours)
    axes.scatter(*points[np.isin(shown, picks)].T, s=28, c="white", edgecolors="black")
    axes.set_axis_off()
    axes.figure.savefig(path, dpi=110)


def main(path, picture, seeds):
    rows, labels, test, answers = feature_set(path)
    start = initial_weights(rows.shape[1], labels.max() + 1, 0)
    weights = tuned(start, rows[:TUNING_ROWS], labels[:TUNING_ROWS], "cpu")
    rows, labels = rows[TUNING_ROWS:], labels[TUNING_ROWS:]
    order = np.argsort(rows @ np.linalg.eigh(np.cov(rows.T))[1][:, -1])
    rows, labels = rows[order], labels[order]
    space = normalize(projected(weights, rows))
    logits = projected(weights, rows) @ weights["1.weight"].T + weights["1.bias"]
    second, first = np.sort(logits).T[-2:]
    is_borderline = first - second < np.quantile(first - second, 0.2)

    def streamed(stream, seed, steady=True):
        sampler = StreamSampler(
            stream.shape[1], BUDGET, length=len(stream), seed=seed, steady=steady
        )
        return sampler.replay(stream)

    ways = {
        "uniform": lambda seed: np.random.default_rng(seed).choice(
            len(rows), BUDGET, replace=False
        ),
        "Algorithm 1, bottleneck": lambda seed: streamed(space, seed, steady=False),
        "steady, bottleneck": lambda seed: streamed(space, seed),
        "Algorithm 1, features": lambda seed: streamed(rows, seed, steady=False),
        "steady, features": lambda seed: streamed(rows, seed),
    }
    for name, way in ways.items():
        runs = np.array(
            [
                [len(picks), 100 * is_borderline[picks].mean(), 100 * head.score(test, answers)]
                for picks in map(way, range(seeds))
                for head in [LogisticRegression(C=100, tol=1e-3).fit(rows[picks], labels[picks])]
            ]
        )
        count, borderline, accuracy = runs.mean(axis=0)
        error = runs[:, 2].std(ddof=1) / seeds**0.5
        print(
            f"{name}: {accuracy:.1f}% ± {error:.1f} from {count:.1f} picks, {borderline:.0f}% of "
            "them in the fifth of the stream that is nearest a decision boundary"
        )
    draw(space, predicted(weights, rows), streamed(space, 0), picture)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("picture")
    parser.add_argument("--runs", type=int, default=40)
    options = parser.parse_args()
    main(options.data, options.picture, options.runs)
