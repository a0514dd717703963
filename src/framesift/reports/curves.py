"""The report's curves, as pictures."""

from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from framesift.reports.content import Evaluation

MEASURES = ("Accuracy", "Mean recall of the classes")
PICKED, BASELINE = "#0b62d6", "#6b7280"


def learning_png(evaluation: Evaluation, measure: int) -> bytes:
    figure, axes = _chart("Labels", MEASURES[measure])
    for name, scores in evaluation.curves.items():
        mean, spread = scores[..., measure].mean(axis=0), scores[..., measure].std(axis=0)
        axes.plot(evaluation.counts, mean, "o-", color=_colour(name), label=name, markersize=3)
        low, high = (mean - spread).clip(0), (mean + spread).clip(max=100)
        axes.fill_between(evaluation.counts, low, high, color=_colour(name), alpha=0.12, lw=0)
    ceiling = evaluation.with_all_labels[:, measure].mean()
    axes.axhline(ceiling, color=BASELINE, linestyle=":", label="all labels")
    return _png(figure)


def coverage_png(coverage: dict[str, np.ndarray]) -> bytes:
    figure, axes = _chart("Picks", "Coverage of the pool")
    for name, curve in reversed(coverage.items()):
        axes.plot(1 + np.arange(len(curve)), curve, ".-", color=_colour(name), label=name, ms=2)
    return _png(figure)


def _chart(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.2, 2.9), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel=f"{up} (%)")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _colour(strategy: str) -> str:
    return BASELINE if strategy == "random" else PICKED


def _png(figure: Figure) -> bytes:
    figure.legend(frameon=False, loc="outside upper right", ncols=3)
    figure.savefig(png := BytesIO(), format="png", dpi=160, metadata={"Software": None})
    return png.getvalue()
