"""Answer a report's three questions for boxes. A detail may name classes."""

from framesift.errors import counted
from framesift.reports.answers import (
    NOT_WORTH_IT,
    WORTHWHILE,
    Answer,
    answered,
    listed,
    measured_on,
    no_curve,
    no_saving,
    random_needs,
    versus,
)
from framesift.reports.assessment import FEWEST_OF_CLASS
from framesift.reports.box_assessment import BoxAssessment
from framesift.reports.estimates import Gain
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
        f"{trained} on {counted(model.trained_on, 'frame')}, its score (mAP50) is between "
        f"{low:.0f} and {high:.0f}. {_beside_detector(model)} "
        f"{measured_on(model.basis, samples)}"
    )
    if model.untested:
        detail += f" No test frame has {model.untested} of the classes, so this may be too high."
    if model.undetected:
        detail += f" {model.undetected:,} of the frames have no objects, so their boxes are missed."
    return "Too few labels to tell" if model.is_thin else f"{own.map50:.1f} out of 100", detail


def _beside_detector(model: BoxAssessment) -> str:
    if not model.over_detector:
        return "The detector knows none of these classes by name."
    shared = len(model.classes) - model.unknown
    where = f"On the {shared} of {len(model.classes)} classes that the detector knows, it"
    return f"{where if model.unknown else 'It'} is {versus(model.over_detector, 'the detector')}."


def _saving(curves: BoxEvaluation | Exception | None) -> tuple[str, str]:
    if curves is None:
        return "Not simulated", "That takes minutes: framesift evaluate does it."
    if isinstance(curves, Exception) or not curves.strategies:
        return no_curve(curves)
    name = curves.strategies[0]
    if curves.only_picks:
        return "Not measurable yet", (
            "Only picks have boxes, so there is no fair random baseline. Label some whole videos "
            f"to find out. Among the picks, {name} is {versus(curves.gain(name), 'random')}."
        )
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
    weak = [
        name
        for name, at in model.classes.items()
        if at.boxes >= FEWEST_OF_CLASS and at.model.map50 < WEAK * at.reached
    ]
    rest = f"It scores under half of what it could for {listed(weak)}. " * bool(weak)
    if (gain := model.over_half) is None:
        short = "For the weak classes" if weak else "Cannot tell yet"
        return (
            short,
            f"With a labelled test set, this says what the last labels added. {rest}{bound}",
        )
    half = f"its score with {model.trained_on // 2:,}"
    detail = f"With {model.trained_on:,} frames, the model is {versus(gain, half)}. {rest}{bound}"
    return _worth_more(gain, bool(weak), bool(model.untested)), detail


def _worth_more(gain: Gain, has_weak: bool, has_untested: bool) -> str:
    """Judge by what the second half of the labels added."""
    if gain.is_clear and gain.points > 0:
        return "Yes" if gain.points >= WORTHWHILE else "A little"
    if has_weak:
        return "For the weak classes"
    if gain.points >= max(WORTHWHILE, gain.noise / 2):
        return "Probably"
    is_flat = gain.points + gain.noise < WORTHWHILE and not has_untested
    return NOT_WORTH_IT if is_flat else "Cannot tell yet"
