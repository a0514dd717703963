"""What a report tells its reader to do next."""

from collections.abc import Iterator
from shlex import quote

from framesift.errors import counted
from framesift.reports.content import Report

Step = tuple[str, str]  # in words, and as a command


def next_steps(report: Report, is_worth_more: bool) -> Iterator[Step]:
    store = f" --store {quote(report.store)}" * bool(report.store)
    aimed = store + f" --target {quote(report.target)}" * (report.target != "classes")
    of_boxes, model = report.detectors is not None, report.assessment
    if round_ := report.round:
        tool = " --format label-studio" * of_boxes
        labels = "EXPORT.json" if of_boxes else "picks/manifest.csv"
        export = f"framesift export {round_.selection} --to picks{tool}{store}"
        yield f"Get these {counted(round_.picked, 'pick')}, and label them", export
        yield "Bring the labels back", f"framesift label {labels}{aimed}"
        yield "If a pick is of no use, click it for its id", f"framesift reject ID{store}"
        return
    if getattr(model, "basis", None) == "picks":
        yield "To measure the model, label a test set", f"framesift select --holdout 100{aimed}"
    if is_worth_more:
        yield "Pick more frames to label", f"framesift select --budget 50{aimed}"
    if not isinstance(model, Exception):
        yield "Use the model", f"framesift predict{aimed}"
