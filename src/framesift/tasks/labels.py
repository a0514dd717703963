"""Import a file of labels into a store."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from framesift.errors import BadValueError
from framesift.labelling.label_table import LABELS, LabelRow, read_label_table
from framesift.storage.catalogue import Catalogue
from framesift.storage.files import filesystem, plain_url, reaching
from framesift.storage.records import Label, Labels, Record
from framesift.storage.store import open_store
from framesift.tasks.label_matching import Matcher, Unmatched, clashes

LARGEST_FILE = 256 * 2**20


@dataclass(frozen=True)
class Labelled:
    labelled: int  # the samples that the file's labels cover
    rows: int  # that matched
    classes: list[str]
    unmatched: list[Unmatched]


def read_rows(file: str, kind: tuple[str, ...] = LABELS) -> list[LabelRow]:
    url = plain_url(file)
    with reaching(url):
        if not filesystem(url).isfile(url):
            raise BadValueError(f"there is no {kind[0]} file {url}: check the path")
        if filesystem(url).size(url) > LARGEST_FILE:
            raise BadValueError(f"{url} is larger than {LARGEST_FILE >> 20} MiB: split it")
        rows = read_label_table(filesystem(url).cat_file(url), url, kind)
    if not rows:
        raise BadValueError(f"{url} has no row with a {kind[0]}: fill in that column")
    return rows


def import_labels(file: str, store: str) -> Labelled:
    rows, opened = read_rows(file), open_store(store)
    table = opened.table()
    labels, unmatched = Matcher(opened.journal.latest(), table).all(rows)
    for line, other in clashes(labels).items():
        unmatched.append(Unmatched(line, f"line {other} gives the same frames another label"))
        del labels[line]

    def news(catalogue: Catalogue) -> list[Record]:
        current = {_subject(label): label for label in catalogue.labels}
        fresh = dict.fromkeys(new for new in labels.values() if current.get(_subject(new)) != new)
        return [Labels(datetime.now(UTC), plain_url(file), tuple(fresh))] if fresh else []

    opened.journal.commit(news)
    covered = np.zeros(len(table), bool)
    for label in labels.values():
        covered[table.covered_by(label)] = True
    return Labelled(
        int(covered.sum()),
        len(labels),
        sorted({label.name for label in labels.values()}),
        sorted(unmatched, key=lambda row: row.row),
    )


def _subject(label: Label) -> tuple[str, str | None, int, int | None]:
    return label.source, label.sample, label.start, label.end
