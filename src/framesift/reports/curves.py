"""The learning curves, as a picture."""

from io import BytesIO

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from framesift.reports.content import Evaluation

MEASURES = ("Accuracy", "Mean recall of the classes")
PICKED, BASELINE = "#0b62d6", "#6b7280"


def curve_png(evaluation: Evaluation, measure: int) -> bytes:
    figure = Figure(figsize=(5.2, 3.1), layout="constrained")
    axes = figure.subplots()
    for name, scores in evaluation.curves.items():
        mean, spread = scores[..., measure].mean(axis=0), scores[..., measure].std(axis=0)
        colour = BASELINE if name == "random" else PICKED
        axes.plot(evaluation.counts, mean, "o-", color=colour, label=name, markersize=4)
        low, high = (mean - spread).clip(0), (mean + spread).clip(max=100)
        axes.fill_between(evaluation.counts, low, high, color=colour, alpha=0.12, linewidth=0)
    ceiling = evaluation.with_all_labels[:, measure].mean()
    axes.axhline(ceiling, color=BASELINE, linestyle=":", label="all labels")
    axes.set(xlabel="Labels", ylabel=f"{MEASURES[measure]} (%)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(png := BytesIO(), format="png", dpi=160, metadata={"Software": None})
    return png.getvalue()
