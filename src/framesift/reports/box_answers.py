"""Answer a report's three questions for boxes. No answer has user text, so none is escaped."""

from framesift.errors import counted
from framesift.reports.answers import (
    Answer,
    answered,
    measured_on,
    no_saving,
    random_needs,
    versus,
    worth_more,
)
from framesift.reports.box_assessment import BoxAssessment
from framesift.reports.evaluation import BoxEvaluation, Saving

WEAK = 0.5  # a class whose AP50 is under this share of what the detector reaches


def box_answers(
    model: BoxAssessment | Exception, curves: BoxEvaluation | Exception | None
) -> list[Answer]:
    """`curves` is None where no simulation was asked for."""
    return answered(_quality(model), _saving(curves), _outlook(model))


def times_fewer(saving: Saving, unit: str) -> str:
    times, is_unreached = saving.random / saving.own, saving.random >= saving.most
    if round(times, 1) <= 1:
        return f"{'perhaps' if is_unreached else 'no'} fewer {unit}"
    return f"{'over ' * is_unreached}{times:.1f} times fewer {unit}"


def _quality(model: BoxAssessment | Exception) -> tuple[str, str]:
    if isinstance(model, Exception):
        return "Not measured", f"It cannot be tested, because {model}."
    (low, high), own = model.interval, model.overall.model
    samples = counted(model.frames, "frame")
    if model.noun != "images":
        samples += f" from {model.groups:,} {model.noun}"
    trained = "Trained" if model.basis == "holdout" else "Trained for this test"
    detail = (
        f"{trained} on {counted(model.trained_on, 'frame')}, its mAP50 is between {low:.0f} and "
        f"{high:.0f}, and its mAP50-95 about {own.map50_95:.0f}. {_beside_detector(model)} "
        f"{measured_on(model.basis, samples)}"
    )
    if model.untested:
        detail += f" No test frame has {model.untested} of the classes, so this may be too high."
    if model.undetected:
        detail += f" {model.undetected:,} of the frames have no objects, so their boxes are missed."
    return "Too few labels to tell" if model.is_thin else f"mAP50 of {own.map50:.1f}", detail


def _beside_detector(model: BoxAssessment) -> str:
    if not model.over_detector:
        return "The detector knows none of these classes by name."
    shared = len(model.classes) - model.unknown
    where = f"On the {shared} of {len(model.classes)} classes that the detector knows, it"
    return f"{where if model.unknown else 'It'} is {versus(model.over_detector, 'the detector')}."


def _saving(curves: BoxEvaluation | Exception | None) -> tuple[str, str]:
    if curves is None:
        return "Not simulated", "That takes minutes: framesift evaluate does it."
    if isinstance(curves, Exception):
        return "Not measured", f"There is no learning curve, because {curves}."
    if not curves.strategies:
        return "None", "These picks are random."
    name = curves.strategies[0]
    frames, boxes = curves.saving(name), curves.box_saving(name)
    detail = (
        f"In simulation up to {frames.own:,} frames with {boxes.own:,} boxes, the mAP50 of {name} "
        f"is {versus(curves.gain(name), 'random picks')}. To do as well, random picks would need "
        f"{random_needs(frames, 'frames')}, or {random_needs(boxes, 'boxes')}."
    )
    short = f"{times_fewer(frames, 'frames')}, {times_fewer(boxes, 'boxes')}".capitalize()
    return no_saving(curves, detail) or (short, detail)


def _outlook(model: BoxAssessment | Exception) -> tuple[str, str]:
    if isinstance(model, Exception):
        return "Yes", "Draw boxes in more frames, of more videos, until there is enough to test on."
    bound = (
        f"The detector's boxes reach {model.overall.reached:.0f}% of the true ones. The model "
        "only names and adjusts those, so no number of labels finds any others."
    )
    if model.is_thin:
        return "Yes", f"There are too few labels so far to tell what more would add. {bound}"
    weak = sum(at.model.map50 < WEAK * at.reached for at in model.classes.values())
    rest = f"AP50 is under half of the detector's reach for {weak} of the classes. " * bool(weak)
    if (gain := model.over_half) is None:
        short = "For the weak classes" if weak else "Cannot tell yet"
        return (
            short,
            f"With a labelled test set, this says what the last labels added. {rest}{bound}",
        )
    half = f"its score with {model.trained_on // 2:,}"
    detail = f"With {model.trained_on:,} frames, the model is {versus(gain, half)}. {rest}{bound}"
    return worth_more(gain, bool(weak), bool(model.untested)), detail
