"""Import the rows of a label file into a store."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from framesift.errors import BadValueError
from framesift.formats.rows import LabelRow, box_around
from framesift.storage.journal import Journal
from framesift.storage.layouts import id_key
from framesift.storage.records import BOXES, Record
from framesift.storage.snapshot import Snapshot
from framesift.tasks.annotate.left_out import note_left_out
from framesift.tasks.annotate.matching import Matcher, Unmatched, clashes
from framesift.tasks.annotate.recording import (
    Subject,
    Value,
    classes_in,
    covered_rows,
    history,
    import_records,
    last_retractions,
    latest_values,
)
from framesift.tasks.annotate.safeguards import misspellings, refuse_other_question

UNCHECKED = "nothing shows that a person checked this pre-label: check it, or use `accept_guesses=`"


@dataclass(frozen=True)
class Labelled:
    labelled: int  # the samples that the file's labels and boxes cover
    rows: int  # that matched
    target: str  # of its classes, if it has any
    classes: list[str]
    boxes: int
    as_guessed: int  # rows whose label or boxes are the pre-label that was shown
    unmatched: list[Unmatched]
    notes: list[str]


def import_labels(
    journal: Journal,
    rows: Sequence[LabelRow],
    file: str,
    *,
    target: str | None = None,
    accept_guesses: bool = False,
    replace: bool = False,
    only_new: bool = False,
    all_or_none: bool = False,
) -> Labelled:
    """Classes go to the `target`, and boxes to theirs.

    With `only_new`, whatever was ever annotated is left as it is.
    """
    snapshot = journal.latest()
    if target == BOXES and any(row.label and not row.unchecked for row in rows):
        raise BadValueError(f"{file} has classes for whole frames: give their `target=`, or none")
    of_classes = target if target and target != BOXES else snapshot.default_target(boxes=False)
    matcher = Matcher(snapshot, rows)
    matched, unmatched = matcher.subjects()
    rows = _in_shares(rows, matcher, matched, unmatched)
    matched, unmatched = _without_conflicts(rows, matched, unmatched, accept_guesses)
    if all_or_none and unmatched:
        raise BadValueError(f"{unmatched[0].reason}. No label was imported")
    labels: dict[Subject, Value] = {matched[at]: rows[at].label for at in matched if rows[at].label}
    boxes: dict[Subject, Value] = {}
    for at, subject in matched.items():
        if rows[at].boxes is not None and not boxes.get(subject):
            boxes[subject] = rows[at].boxes
    declared = {
        BOXES: [name for names in dict.fromkeys(r.box_classes for r in rows) for name in names]
    }
    notes: list[str] = []
    spared: set[Subject] = set()

    def decide(snapshot: Snapshot) -> list[Record]:
        records: list[Record] = []
        notes.clear()
        spared.clear()
        for name, values in {of_classes: labels, BOXES: boxes}.items():
            new, old = _changes(snapshot, name, values, only_new) if values else ({}, {})
            notes.extend(misspellings(snapshot.target(name), classes_in(new.values())))
            if not replace:
                spared.update(at for at, value in new.items() if value == () and old.get(at))
                new = {at: value for at, value in new.items() if value or at not in spared}
                refuse_other_question(snapshot, name, values, new, target is None, notes)
            records += import_records(snapshot, name, new, file, declared=declared.get(name, ()))
        return records

    journal.commit(decide)
    unmatched.sort(key=lambda row: row.row)
    note_left_out(journal.folder, file, unmatched)
    if spared:
        notes.append(
            f"Frames that keep their boxes, though the file shows none: {len(spared):,}. "
            "To empty them, import it with `replace=`."
        )
    covered, _ = covered_rows(matcher.table, {*labels, *boxes.keys() - spared})
    return Labelled(
        labelled=len(np.unique(covered)),
        rows=len(matched),
        target=of_classes if labels or not boxes else BOXES,
        classes=sorted(set(classes_in(labels.values()))),
        boxes=len(classes_in(boxes.values())),
        as_guessed=sum(_is_guess(rows[at]) for at in matched),
        unmatched=unmatched,
        notes=notes,
    )


def _is_guess(row: LabelRow) -> bool:
    return row.unchecked or row.as_guessed or row.guess == row.label != ""


def _in_shares(
    rows: Sequence[LabelRow],
    matcher: Matcher,
    matched: dict[int, Subject],
    unmatched: list[Unmatched],
) -> list[LabelRow]:
    """Divide boxes in pixels by their frame's size. Rows that fail move to `unmatched`."""
    scaled = list(rows)
    for at in [at for at in matched if rows[at].in_pixels]:
        try:
            boxes = tuple(
                box_around(name, (x, y, x + width, y + height), matcher.size_of(matched[at]))
                for name, (x, y, width, height) in rows[at].boxes or ()
            )
            scaled[at] = dataclasses.replace(rows[at], boxes=boxes, in_pixels=False)
        except ValueError as error:
            unmatched.append(Unmatched.of(rows[at], str(error)))
            del matched[at]
    return scaled


def _changes(
    snapshot: Snapshot, name: str, values: dict[Subject, Value], only_new: bool
) -> tuple[dict[Subject, Value], dict[Subject, Value]]:
    """Return the values that say something new, and what was said of all the subjects before."""
    target, earlier = snapshot.target(name), history(snapshot, name, values)
    seen = dict(earlier) if only_new else {}
    # A range's label has to be given anew to reach the samples that were unlabelled since.
    retracted = last_retractions(snapshot, target, (at.source for at in values if not at.is_sample))
    whole = (
        (subject, at)
        for subject, at in earlier
        if subject.is_sample or at.imported > retracted.get(id_key(at.source), 0)
    )
    old = latest_values(target, whole)
    # A file from before a class was renamed says nothing new where it says the same.
    news = {
        at: new
        for at, new in values.items()
        if at not in seen and old.get(at) not in (new, _renamed(new, dict(target.renamed)))
    }
    return news, old


def _renamed(value: Value, names: dict[str, str]) -> Value:
    if isinstance(value, tuple):
        return tuple((names.get(name, name), area) for name, area in value)
    return value and names.get(value, value)


def _without_conflicts(
    rows: Sequence[LabelRow],
    matched: dict[int, Subject],
    unmatched: list[Unmatched],
    accept_guesses: bool,
) -> tuple[dict[int, Subject], list[Unmatched]]:
    """Leave out guesses that nobody checked, and rows that contradict one another."""

    def leave_out(at: int, reason: str) -> None:
        unmatched.append(Unmatched.of(rows[at], reason))
        del matched[at]

    def answer(at: int) -> tuple[Subject, bool]:
        return matched[at], rows[at].boxes is None

    checked = {answer(n) for n in matched if not rows[n].unchecked and rows[n].boxes != ()}
    for at in [at for at in matched if rows[at].unchecked]:
        if answer(at) in checked:
            del matched[at]
        elif not accept_guesses:
            leave_out(at, UNCHECKED)
    labels = {at: (subject, rows[at].label) for at, subject in matched.items() if rows[at].label}
    for at, other in clashes(labels).items():
        leave_out(at, f"{_called(rows[other])} gives the same frames another label")
    for at, other in _rival_boxes(rows, matched).items():
        leave_out(at, f"{_called(rows[other])} gives the same frame other boxes")
    return matched, unmatched


def _called(row: LabelRow) -> str:
    return " of ".join(filter(None, (row.place or f"line {row.line}", row.file)))


def _rival_boxes(rows: Sequence[LabelRow], matched: dict[int, Subject]) -> dict[int, int]:
    """As `clashes`. Having no box contradicts nothing: an export lists a frame in each file."""
    versions: dict[Subject, dict[object, int]] = defaultdict(dict)
    for at in (at for at in matched if rows[at].boxes):
        versions[matched[at]][frozenset(rows[at].boxes or ())] = at
    return {
        at: next(other for other in rivals.values() if other != at)
        for at in matched
        if rows[at].boxes is not None and len(rivals := versions[matched[at]]) > 1
    }
