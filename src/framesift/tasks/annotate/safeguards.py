"""Catch an import that answers another question than its target's, or misspells a class."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from framesift.errors import BadValueError
from framesift.storage.records import BOXES, Target
from framesift.storage.snapshot import Snapshot
from framesift.storage.table import SampleTable
from framesift.tasks.annotate.recording import Subject, Value, classes_in, covered_rows

NAMED = 5  # classes, in a message
SHORTEST = 3  # letters. Shorter names differ by one on purpose
MOST_COMPARED = 2000  # classes; past this they are ids, and not words that someone typed
MERGE = "If it is a slip, correct it, or merge the two with `classes(rename=...)`."


def refuse_other_question(
    snapshot: Snapshot,
    name: str,
    values: Mapping[Subject, Value],
    new: Mapping[Subject, Value],
    is_default: bool,
    hints: Sequence[str],
) -> None:
    """Refuse `values` that share no class with a target, if the `new` ones cover its labels.

    A target that nobody named also refuses those with the classes or picks of another.
    """
    target, given = snapshot.target(name), sorted(set(classes_in(values.values())))
    if not (new and given and target.annotations) or target.knows_any(given):
        return
    table = SampleTable(snapshot, name, {subject.source for subject in new}, by_name=False)
    rows, _ = covered_rows(table, new)
    is_labelled = table.labels >= 0
    is_labelled[[row for row, boxes in table.boxes.items() if boxes]] = True
    cause = (
        f"these labels ({_some(given)}) share no class with the target {name!r} "
        f"({_some(target.classes)})"
    )
    if replaced := len(np.unique(rows[is_labelled[rows]])):
        other = "" if name == BOXES else "if they answer another question, give it a `target=`; "
        raise BadValueError(
            f"{cause}, and cover {replaced:,} of its labelled frames, so nothing was imported: "
            f"{other}to replace those labels, use `replace=`. {' '.join(hints)}".strip()
        )
    if not is_default or name == BOXES:
        return
    for other in snapshot.targets_knowing(given):
        raise BadValueError(f"{cause}, but some with {other!r}: name their `target=`")
    for round_ in snapshot.standing:
        if round_.target not in (None, name, BOXES) and np.isin(table.picked(round_), rows).any():
            raise BadValueError(
                f"{cause}, and are of picks for {round_.target!r}: name their `target=`"
            )


def misspellings(target: Target, given: Sequence[str]) -> Iterator[str]:
    """Point out each new class that is a former name, or one letter off a known or commoner one."""
    usual, former = target.classes, dict(target.renamed)
    new = [name for name, _ in Counter(given).most_common() if name not in usual]
    for name in filter(former.get, new):
        yield f"{name!r} is a class again, though it was renamed {former[name]!r}. {MERGE}"
    if not new or len(new) + len(usual) > MOST_COMPARED:
        return
    from rapidfuzz.distance import OSA

    for name in new:
        for other in usual:
            is_numbered = re.sub(r"\d", "", name) == re.sub(r"\d", "", other)
            if OSA.distance(name, other) == 1 and len(other) >= SHORTEST and not is_numbered:
                yield f"The new class {name!r} is one letter off {other!r}. {MERGE}"
                break
        usual.append(name)


def _some(classes: Sequence[str]) -> str:
    return ", ".join(classes[:NAMED]) + (", …" if len(classes) > NAMED else "")
