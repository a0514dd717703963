"""The reports' charts, as PNG files."""

from collections.abc import Mapping, Sequence
from functools import partial
from io import BytesIO
from time import gmtime, strftime

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import stdtrit

from framesift.reports.assessment import Assessment
from framesift.reports.content import Days, Diversity, PoolMap
from framesift.reports.evaluation import ACCURACY, LOGISTIC, MAP50, BoxEvaluation, Evaluation

PALETTE = ["#0b62d6", "#e07b00", "#12946b", "#b0308f", "#7a5cd6", "#a38500", "#00a3bf", "#c8372d"]
BASELINE, FAINT = "#6b7280", "#c9ced6"
MEASURES = ("Accuracy", "Mean recall of the classes")


def learning_png(evaluation: Evaluation, measure: int) -> bytes:
    axes, colours = _chart("Labels", f"{MEASURES[measure]} (%)"), _colours(list(evaluation.curves))
    for name in evaluation.curves:
        _mean_line(axes, evaluation.counts, evaluation.scores(name, measure), colours[name], name)
    if measure == ACCURACY:
        logistic = evaluation.scores("random", LOGISTIC).mean(axis=0)
        axes.plot(evaluation.counts, logistic, "--", color=BASELINE, label="random, logistic head")
    ceiling = evaluation.with_all_labels[:, measure].mean()
    axes.axhline(ceiling, color=BASELINE, linestyle=":", label="all labels")
    return _png(axes)


def box_learning_png(evaluation: BoxEvaluation, by_boxes: bool) -> bytes:
    """It has no bands: the splits differ far more than the strategies do on each."""
    axes = _chart("Boxes drawn" if by_boxes else "Frames labelled", "mAP50")
    for name, colour in reversed(_colours(list(evaluation.curves)).items()):
        spent = evaluation.boxes(name).tolist() if by_boxes else evaluation.frames(name)
        scores = evaluation.curves[name][..., MAP50].mean(axis=0)
        axes.plot(spent, scores, "o-", color=colour, label=name, markersize=3)
    ceiling = evaluation.with_all_labels[:, MAP50].mean()
    axes.axhline(ceiling, color=BASELINE, linestyle=":", label="all labels")
    return _png(axes, columns=3)


def growth_png(assessment: Assessment) -> bytes:
    axes = _chart("Labels", "Accuracy (%)")
    middle, low, high = np.array([[s.percent, s.low, s.high] for s in assessment.growth()]).T
    axes.plot(assessment.counts, middle, "o-", color=PALETTE[0], markersize=3, label="the model")
    axes.fill_between(assessment.counts, low, high, color=PALETTE[0], alpha=0.12, lw=0)
    axes.axhline(assessment.commonest(), color=BASELINE, ls=":", label="most common class")
    return _png(axes)


def coverage_png(coverage: Mapping[str, np.ndarray]) -> bytes:
    axes, colours = _chart("Picks", "Coverage of the pool (%)"), _colours(list(coverage))
    for name, curve in reversed(list(coverage.items())):
        axes.plot(1 + np.arange(len(curve)), curve, ".-", color=colours[name], label=name, ms=2)
    return _png(axes)


def diversity_png(lines: Mapping[str, Diversity]) -> bytes:
    axes, colours = _chart("Round", "Semantic diversity (bits)"), _colours(list(lines))
    for name, line in lines.items():
        axes.plot(1 + np.arange(len(line.bits)), line.bits, "o-", c=colours[name], ms=3, label=name)
        if line.switch is not None:
            axes.axvline(line.switch + 0.5, c=colours[name], ls="--", label="switch to uncertainty")
    return _png(axes)


def map_png(pool: PoolMap) -> bytes:
    axes = _chart("", "")
    axes.set_axis_off()
    counts = np.bincount(pool.labels + 1)[1:]
    named = [code for code in np.argsort(-counts, kind="stable")[: len(PALETTE)] if counts[code]]
    dots = partial(axes.plot, linestyle="", marker="o", markersize=2.6, mew=0, alpha=0.6)
    if (rest := ~np.isin(pool.labels, named)).any():
        dots(*pool.points[rest].T, c=FAINT, label="other" if named else "pool")
    for code, colour in zip(named, PALETTE, strict=False):
        dots(*pool.points[pool.labels == code].T, c=colour, label=_as_text(pool.classes[code]))
    if len(pool.picks):
        axes.plot(*pool.picks.T, "o", ms=4, mfc="none", mec="black", mew=0.7, label="picks")
    return _png(axes, columns=4)


def days_png(days: Days, cameras: Sequence[str]) -> bytes:
    """Draw a band for each camera, with the share of each class in each period."""
    axes = _chart("Time of day", "", (8.4, 1.2 + 0.55 * len(cameras)))
    shares = 0.85 * days.counts / days.counts.sum(axis=2, keepdims=True).clip(1)
    totals = days.counts.sum(axis=(0, 1))
    named = np.sort(np.argsort(-totals, kind="stable")[: len(PALETTE)])
    layers = [(shares[..., at], _as_text(days.classes[at])) for at in named]
    if len(named) < len(totals):
        layers.append((np.delete(shares, named, axis=2).sum(axis=2), "other"))
    floors = np.zeros(shares.shape[:2]) - np.arange(len(cameras))[:, None]
    starts, width = np.broadcast_to(days.edges[:-1], floors.shape), days.edges[1] - days.edges[0]
    for (heights, name), colour in zip(layers, [*PALETTE, FAINT], strict=False):
        if (at := heights > 0).any():
            bars = starts[at], heights[at], width, floors[at]
            axes.bar(*bars, align="edge", color=colour, label=name)
        floors = floors + heights
    axes.set_yticks(0.425 - np.arange(len(cameras)), [_as_text(at[-24:], 24) for at in cameras])
    pattern = "%H:%M:%S" if np.ptp(days.edges) < 0.2 else "%H:%M"
    axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 3, 5, 10]))
    axes.xaxis.set_major_formatter(lambda hours, _: strftime(pattern, gmtime(round(3600 * hours))))
    return _png(axes, columns=5)


def _as_text(name: str, longest: int = 14) -> str:
    """Matplotlib reads $ as mathematics, and leaves out a label that starts with _."""
    return " " + "".join(filter(str.isprintable, name))[:longest].replace("$", r"\$")


def rounds_png(lines: Mapping[str, np.ndarray]) -> bytes:
    """Take runs × rounds of accuracy by a name such as "local, uniform"."""
    axes = _chart("Round", "Accuracy (%)")
    for name, scores in lines.items():
        colour = PALETTE[name.startswith("global")]
        style = "--" if name.endswith("uniform") else "o-"
        axes.plot(1 + np.arange(scores.shape[1]), scores.mean(0), style, c=colour, ms=3, label=name)
    return _png(axes)


def _mean_line(axes: Axes, counts: Sequence[int], runs: np.ndarray, colour: str, name: str) -> None:
    mean = runs.mean(axis=0)
    half = stdtrit(len(runs) - 1, 0.975) * runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
    axes.plot(counts, mean, "o-", color=colour, label=name, markersize=3)
    low, high = (mean - half).clip(0), (mean + half).clip(max=100)
    axes.fill_between(counts, low, high, color=colour, alpha=0.12, lw=0)


def _chart(xlabel: str, ylabel: str, size: tuple[float, float] = (4.2, 3.1)) -> Axes:
    axes = Figure(figsize=size, layout="constrained").subplots()
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _colours(names: list[str]) -> dict[str, str]:
    others = [name for name in names if name != "random"]
    return {"random": BASELINE} | {name: PALETTE[n % len(PALETTE)] for n, name in enumerate(others)}


def _png(axes: Axes, columns: int = 2) -> bytes:
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.legend(frameon=False, loc="outside upper center", ncols=columns, fontsize=8.5)
    figure.savefig(png := BytesIO(), format="png", dpi=150, metadata={"Software": None})
    return png.getvalue()
