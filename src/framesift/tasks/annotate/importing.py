"""Import a file of labels into a store."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from framesift.formats.rows import LabelRow
from framesift.storage.catalogue import Catalogue
from framesift.storage.files import plain_url
from framesift.storage.records import Box, Boxes, Label, Labels, Record
from framesift.storage.store import open_store
from framesift.tasks.annotate.label_files import read_rows as read_rows
from framesift.tasks.annotate.matching import Matcher, Unmatched, clashes

UNCHECKED = "nothing shows that a person checked this pre-label: check it, or use --accept-guesses"


@dataclass(frozen=True)
class Labelled:
    labelled: int  # the samples that the file's labels and boxes cover
    rows: int  # that matched
    classes: list[str]
    boxes: int
    as_guessed: int  # rows whose label is the pre-label that was shown
    unmatched: list[Unmatched]


def import_labels(
    file: str,
    store: str,
    *,
    field: str | None = None,
    accept_guesses: bool = False,
    overwrite: bool = True,
) -> Labelled:
    """Without `overwrite`, whatever has a label or boxes already keeps them."""
    rows, opened = read_rows(file, field=field), open_store(store)
    table = opened.table()
    matched, unmatched = Matcher(table).all(rows)

    def leave_out(at: int, reason: str) -> None:
        unmatched.append(Unmatched.of(rows[at], reason))
        del matched[at]

    checked = {_subject(matched[at]) for at in matched if rows[at].label and not rows[at].unchecked}
    for at in [at for at in matched if rows[at].unchecked]:
        if _subject(matched[at]) in checked:
            del matched[at]
        elif not accept_guesses:
            leave_out(at, UNCHECKED)
    for at, other in clashes({at: one for at, one in matched.items() if one.name}).items():
        leave_out(at, f"{_called(rows[other])} gives the same frames another label")
    for at, other in _rival_boxes(rows, matched).items():
        leave_out(at, f"{_called(rows[other])} gives the same frame other boxes")
    labels = dict.fromkeys(label for label in matched.values() if label.name)
    boxes: dict[str, tuple[Box, ...]] = {}
    for at, label in matched.items():
        if label.sample and (drawn := rows[at].boxes) is not None and not boxes.get(label.sample):
            boxes[label.sample] = tuple(Box(*box) for box in drawn)

    def is_news(new: object, old: object) -> bool:
        return old is None or (overwrite and new != old)

    def news(catalogue: Catalogue) -> list[Record]:
        current = {_subject(label): label for label in catalogue.labels}
        fresh = tuple(new for new in labels if is_news(new, current.get(_subject(new))))
        drawn = tuple(
            Boxes(sample, new)
            for sample, new in boxes.items()
            if is_news(new, catalogue.boxes.get(sample))
        )
        return [Labels(datetime.now(UTC), plain_url(file), fresh, drawn)] if fresh or drawn else []

    opened.journal.commit(news)
    covered = np.zeros(len(table), bool)
    for label in matched.values():
        covered[table.covered_by(label)] = True
    return Labelled(
        int(covered.sum()),
        len(matched),
        sorted({label.name for label in labels}),
        sum(map(len, boxes.values())),
        sum(rows[at].unchecked or rows[at].guess == rows[at].label != "" for at in matched),
        sorted(unmatched, key=lambda row: row.row),
    )


def _subject(label: Label) -> tuple[str, str | None, int, int | None]:
    return label.source, label.sample, label.start, label.end


def _called(row: LabelRow) -> str:
    return " of ".join(filter(None, (row.place or f"line {row.line}", row.file)))


def _rival_boxes(rows: list[LabelRow], matched: dict[int, Label]) -> dict[int, int]:
    """As `clashes`. Having no box contradicts nothing: an export lists a frame in each file."""
    drawn = [at for at in matched if rows[at].boxes]
    versions: dict[str | None, dict[object, int]] = defaultdict(dict)
    for at in drawn:
        versions[matched[at].sample][frozenset(rows[at].boxes or ())] = at
    return {
        at: next(other for other in rivals.values() if other != at)
        for at in matched
        if rows[at].boxes is not None and len(rivals := versions[matched[at].sample]) > 1
    }
