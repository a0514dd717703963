"""Answer the three questions that open a report. No answer has user text, so none is escaped."""

from dataclasses import dataclass

from framesift.reports.assessment import FEWEST_GROUPS, Assessment
from framesift.reports.estimates import Gain
from framesift.reports.evaluation import LOGISTIC, Curves, Evaluation, Saving

QUESTIONS = (
    "How good is the model?",
    "How many labels did selection save?",
    "Is it worth labelling more?",
)
WORTHWHILE = 2  # points of accuracy for twice the labels
NEAR_PERFECT = 97  # percent, at the low end of its interval


@dataclass(frozen=True)
class Answer:
    question: str
    short: str
    detail: str


def answers(model: Assessment | Exception, curves: Evaluation | Exception) -> list[Answer]:
    return answered(_quality(model), _saving(curves), _outlook(model))


def answered(*replies: tuple[str, str]) -> list[Answer]:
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
        "picks": f"a selector's picks: {samples}, each left out of training when tested. Picks are "
        "not typical, so this is biased: a random holdout set would not be.",
    }
    return f"Measured on {where[basis]}"


def no_saving(curves: Curves, detail: str) -> tuple[str, str] | None:
    """Return the answer where the first strategy's saving cannot be claimed."""
    name = curves.strategies[0]
    gain = curves.gain(name)
    if curves.only_picks:
        return "Not measurable yet", (
            "Only a selector's picks have labels, so there is no fair random baseline. "
            f"Label some whole videos to find out. Among the picks, {name} is "
            f"{versus(gain, 'random')}."
        )
    if curves.groups < FEWEST_GROUPS:
        where = f"The labels are in {curves.groups} {curves.noun}."
        return "Too few labels to tell", f"{where} {detail}"
    if not gain.is_clear:
        return "Within noise", detail
    if gain.points < 0:
        return "None: random did better", detail
    saving = curves.saving(name)
    return ("Some", detail) if saving.random <= saving.own else None  # no labels are left


def worth_more(gain: Gain, has_weak: bool, has_untested: bool) -> str:
    """Judge by what the second half of the labels added."""
    if gain.is_clear and gain.points > 0:
        return "Yes" if gain.points >= WORTHWHILE else "A little"
    if has_weak:
        return "For the weak classes"
    if gain.points >= max(WORTHWHILE, gain.noise / 2):
        return "Probably"
    is_flat = gain.points + gain.noise < WORTHWHILE and not has_untested
    return "Probably not" if is_flat else "Cannot tell yet"


def _quality(model: Assessment | Exception) -> tuple[str, str]:
    if isinstance(model, Exception):
        return "Not measured", f"It cannot be tested, because {model}."
    accuracy, samples = model.accuracy(), f"{model.group_count:,} {model.noun}"
    if model.noun not in ("rows", "images"):
        samples = f"{len(model.truth):,} frames from {samples}"
    detail = (
        f"The accuracy of the {model.method} is between {accuracy.low:.0f}% and "
        f"{accuracy.high:.0f}%. Always predicting the most common class gives "
        f"{model.commonest():.0f}%. {measured_on(model.basis, samples)}"
    )
    if model.untested:
        detail += f" No test frame is of {model.untested} of the classes, so this may be too high."
    return "Too few labels to tell" if model.is_thin else f"{accuracy.percent:.1f}% right", detail


def _saving(curves: Evaluation | Exception) -> tuple[str, str]:
    if isinstance(curves, Exception):
        return "Not measured", f"There is no learning curve, because {curves}."
    if not curves.strategies:
        return "None", "These picks are random."
    name = curves.strategies[0]
    saving, gain = curves.saving(name), curves.gain(name)
    detail = (
        f"In simulation up to {saving.own:,} labels, {name} is {versus(gain, 'random picks')}. "
        f"To do as well, random picks would need {random_needs(saving)}. With plain logistic "
        f"regression, they would need {random_needs(curves.saving(name, LOGISTIC))}."
    )
    if answer := no_saving(curves, detail):
        return answer
    saved = saving.random - saving.own
    times = f"{saving.random / saving.own:.1f} times fewer"
    return f"{'Over' if saving.random >= saving.most else 'About'} {saved:,}: {times}", detail


def _outlook(model: Assessment | Exception) -> tuple[str, str]:
    if isinstance(model, Exception):
        return "Yes", "Label more classes, in more videos, until there is enough to test on."
    if model.is_thin or (gain := model.last_gain()) is None:
        return "Yes", "There are too few labels so far to tell what more would add."
    half, whole = model.counts[-2:]
    detail = f"With {whole:,} labels, the head is {versus(gain, f'its score with {half:,}')}."
    if weak := sum(share.percent < 50 for _, share in model.recalls().values()):
        detail += f" Recall is under 50% for {weak} of the classes."
    if model.accuracy().low >= NEAR_PERFECT and not (weak or model.untested):
        return "Probably not", f"There is little left to gain on frames like these. {detail}"
    return worth_more(gain, bool(weak), bool(model.untested)), detail
