"""Figures 2 and 5: the bound on the diversity of a DPP's picks peaks early, and then sinks."""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from framesift import Limits, coding_rate, select
from framesift.selectors.coding_rate import EPS2

from .results import Score, markdown

# Each panel's shape, and a method of NumPy's generator with its arguments.
PANELS = {
    "Gaussian, d = 1,000": ((2000, 1000), "normal", ()),
    "Gaussian, d = 1,500": ((2000, 1500), "normal", ()),
    "Uniform": ((200, 500), "uniform", ()),
    "Beta": ((200, 500), "beta", (1, 5)),
    "Binomial": ((200, 500), "binomial", (10, 0.5)),
    "Exponential": ((200, 500), "exponential", ()),
    "Rayleigh": ((200, 500), "rayleigh", ()),
    "Poisson": ((200, 500), "poisson", ()),
}
RAW, UNIT = "DPP on raw rows", "DPP on unit rows"


def orders(rows: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Pick as many rows as their rank allows, in three ways.

    `select` centres rows and L2-normalises them, and the paper does neither. Mirror images that
    cannot be picked keep the centre at zero, and a priority gives each row its length back.
    """
    budget, mirrored = min(rows.shape), np.r_[rows, -rows]
    undo = Limits(np.arange(len(mirrored)) < len(rows), np.vecdot(mirrored, mirrored))
    return {
        RAW: select(mirrored, budget, strategy="dpp", limits=undo).indices,
        UNIT: select(rows, budget, strategy="dpp").indices,
        "random": select(rows, budget, strategy="random", seed=seed).indices,
    }


def bounds(picks: np.ndarray) -> np.ndarray:
    """Return Eq. 2's Σ log₂(1 + dσ²/ε²) for the first row, the first two rows, and so on."""
    counts = np.arange(1, len(picks) + 1)[:, None]
    variances = (picks**2).cumsum(axis=0) / counts - (picks.cumsum(axis=0) / counts) ** 2
    return np.log2(1 + picks.shape[1] / EPS2 * variances).sum(axis=1)


def phase_transition(panels: dict[str, tuple], runs: int, picture: Path) -> list[Score]:
    """Draw the first run, and return what each run measured."""
    figure, scores = Figure((10, 4.4), layout="constrained"), []
    for place, (name, (shape, draw, arguments)) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(2, 4, place)
        for seed in range(runs):
            rows = getattr(np.random.default_rng(seed), draw)(*arguments, size=shape).astype(float)
            for way, order in orders(rows, seed).items():
                curve = bounds(rows[order])
                # R itself, at each eighth of the picks
                rates = [coding_rate(rows[order[: len(order) * part // 8]]) for part in range(1, 9)]
                scores += [
                    Score(way, name, "Peak at", curve.argmax() + 1),
                    Score(way, name, "Fall after it, bits", curve.max() - curve[-1]),
                    Score(way, name, "% of runs where R falls", 100 * any(np.diff(rates) < 0)),
                ]
                if not seed:
                    axes.plot(np.arange(len(curve)) + 1, curve - bounds(rows)[-1], label=way)
        reach = 1.1 * axes.dataLim.ymax
        axes.set(title=name, ylim=(-reach, reach))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.supxlabel("Rows picked")
    figure.supylabel("Bound less that of all rows, bits")
    figure.savefig(picture, dpi=80)
    return scores


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="the PNG file to write")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--shrink", type=int, default=1, help="divide rows and columns by this")
    options = parser.parse_args()
    panels = {
        name: (tuple(side // options.shrink for side in shape), *generator)
        for name, (shape, *generator) in PANELS.items()
    }
    print(*markdown(phase_transition(panels, options.runs, options.picture)), sep="\n")
