"""Answer a report's three questions, in a traffic engineer's words. A detail may name classes."""

from collections.abc import Sequence
from dataclasses import dataclass

from framesift.reports.assessment import FEWEST_GROUPS, FEWEST_SAMPLES, Assessment
from framesift.reports.estimates import Gain
from framesift.reports.evaluation import Curves, Evaluation, Saving
from framesift.reports.outlook import Outlook

QUESTIONS = (
    "How good is the model?",
    "How many labels did selection save?",
    "Is it worth labelling more?",
)
WORTHWHILE, NOTICEABLE = 2, 1  # points of accuracy for twice the labels
NOT_WORTH_IT = "Probably not"
NAMED = 5  # classes

Reply = tuple[str, str]  # in short, and in detail


@dataclass(frozen=True)
class Answer:
    question: str
    short: str
    detail: str


def answers(
    model: Assessment | Exception, curves: Evaluation | Exception, outlook: Outlook | None
) -> list[Answer]:
    return answered(_quality(model, outlook), _saving(curves, outlook), _outlook(model, outlook))


def answered(*replies: Reply) -> list[Answer]:
    return [Answer(question, *reply) for question, reply in zip(QUESTIONS, replies, strict=True)]


def versus(gain: Gain, other: str) -> str:
    side = "above" if gain.points >= 0 else "below"
    caveat = "" if gain.is_clear else ", which is within noise"
    return f"{abs(gain.points):.1f} points {side} {other} (±{gain.noise:.1f}){caveat}"


def random_needs(saving: Saving, unit: str = "labels") -> str:
    """Return how many labels random picks would need, with the 95% interval in words."""
    needed = f"{'over' if saving.random >= saving.most else 'about'} {saving.random:,} {unit}"
    if saving.low == saving.high:
        return needed
    if saving.high >= saving.most:
        return f"{needed} (probably at least {saving.low:,})"
    return f"{needed} (probably between {saving.low:,} and {saving.high:,})"


def measured_on(basis: str, samples: str) -> str:
    where = {
        "holdout": f"the random test set: {samples}, never trained on.",
        "labels": f"the labels of {samples}, each left out of training when tested.",
        "picks": f"the picks: {samples}, each left out of training when tested. Picks are the hard "
        "cases, so this is biased: a random test set would not be.",
    }
    return f"Measured on {where[basis]}"


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMED:,} more" * (len(names) > NAMED)
    return ", ".join(names[:NAMED]) + more


def no_curve(curves: Curves | Exception) -> Reply:
    """Return the answer where there is no strategy's curve to compare with random picks."""
    if isinstance(curves, Exception):
        return "Not measured", f"There is no learning curve, because {curves}."
    return "None", "These picks are random."


def no_saving(curves: Curves, detail: str) -> Reply | None:
    """Return the answer where the first strategy's saving cannot be claimed."""
    name = curves.strategies[0]
    gain = curves.gain(name)
    if curves.groups < FEWEST_GROUPS:
        where = f"The labels are in {curves.groups} {curves.noun}."
        return "Too few labels to tell", f"{where} {detail}"
    if not gain.is_clear:
        return "Within noise", detail
    if gain.points < 0:
        return "None: random did better", detail
    saving = curves.saving(name)
    return ("Some", detail) if saving.random <= saving.own else None  # no labels are left


def _quality(model: Assessment | Exception, outlook: Outlook | None) -> Reply:
    if isinstance(model, Exception):
        return "Not measured", f"It cannot be tested, because {model}."
    accuracy, samples = model.accuracy(), f"{model.group_count:,} {model.noun}"
    if model.noun not in ("rows", "images"):
        samples = f"{len(model.truth):,} frames from {samples}"
    if outlook and model.basis == "picks" and not (model.is_thin or model.is_of_network):
        return f"Roughly {outlook.accuracy:.0f}% right", (
            "This is an estimate for typical frames, and may be off by 10 points or more. On the "
            f"picks themselves it gets {accuracy.percent:.0f}%. {measured_on(model.basis, samples)}"
        )
    detail = (
        f"It is right on between {accuracy.low:.0f}% and {accuracy.high:.0f}% of frames. Always "
        f"naming the most common class gives {model.commonest():.0f}%. "
        f"{measured_on(model.basis, samples)}"
    )
    if model.untested:
        detail += f" No test frame is of {listed(model.untested)}, so this may be too high."
    return "Too few labels to tell" if model.is_thin else f"{accuracy.percent:.1f}% right", detail


def _saving(curves: Evaluation | Exception, outlook: Outlook | None) -> Reply:
    if isinstance(curves, Exception) or not curves.strategies:
        return no_curve(curves)
    name = curves.strategies[0]
    if curves.only_picks and outlook:
        return _estimated_saving(curves, outlook.labels)
    saving, gain = curves.saving(name), curves.gain(name)
    detail = (
        f"In a simulation of up to {saving.own:,} labels, {name} is "
        f"{versus(gain, 'random picks')}. To do as well, random picks would need "
        f"{random_needs(saving)}."
    )
    if answer := no_saving(curves, detail):
        return answer
    saved = saving.random - saving.own
    times = f"{saving.random / saving.own:.1f} times fewer"
    return f"{'Over' if saving.random >= saving.most else 'About'} {saved:,}: {times}", detail


def _estimated_saving(curves: Evaluation, labels: int) -> Reply:
    fewer = curves.times_fewer()
    random, low, high = (round(labels * at) for at in (fewer.times, fewer.low, fewer.high))
    detail = (
        f"To do as well as your {labels:,} labels, random picks would need about {random:,}, and "
        f"probably between {low:,} and {high:,}. This is an estimate: no random frames have "
        "labels, so the model's own guesses stand in for them."
    )
    if round(fewer.times, 1) <= 1:
        return "None so far, by an estimate", detail
    return f"An estimated {random - labels:,}: {fewer.times:.1f} times fewer", detail


def _outlook(model: Assessment | Exception, outlook: Outlook | None) -> Reply:
    if outlook is None:
        return "Yes", "Label frames of two classes or more, in several videos."
    gain = outlook.doubling
    detail = (
        f"Twice your {outlook.labels:,} labels would add about {gain.points:.1f} points, and "
        f"probably between {max(gain.low, 0):.0f} and {gain.high:.0f}."
    )
    weak = [] if isinstance(model, Exception) else model.weak_classes()
    if weak:
        detail += f" It misses over half of the frames of {listed(weak)}."
    if isinstance(model, Exception) or model.is_thin or outlook.labels < FEWEST_SAMPLES:
        return "Yes", f"There are too few labels so far to test the model on. {detail}"
    if gain.points >= WORTHWHILE:
        return "Yes", detail
    if weak:
        return "For the weak classes", detail
    return "A little" if gain.points >= NOTICEABLE else NOT_WORTH_IT, detail
