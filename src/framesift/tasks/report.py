"""Gather what a round's report shows, and write it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from framesift.errors import BadValueError
from framesift.reports.content import SHEET_PICKS, Evaluation, Report, Shown, Timeline, thumbnail
from framesift.reports.render import as_html, as_markdown
from framesift.storage.files import Folder, plain_url
from framesift.storage.records import MICROSECONDS
from framesift.storage.store import open_store, still_name
from framesift.tasks.progress import announce
from framesift.tasks.selection import picks_at, recorded_picks
from framesift.tasks.status import Failure
from framesift.tasks.stills import save_stills
from framesift.tasks.workers import Workers


@dataclass(frozen=True)
class Written:
    url: str
    markdown: str


def check_destination(to: str) -> None:
    """A slip of the hand must not put a report in place of a video or a label file."""
    if not plain_url(to).lower().endswith((".html", ".htm")):
        raise BadValueError(f"--report must name a file that ends in .html, not {to}")


def write_report(
    store: str,
    selection: str,
    streamed: Sequence[str],
    evaluation: Evaluation | str,
    only: Collection[str] | None,
    failed: Sequence[Failure],
    note: str,
    to: str | None,
    workers: Workers,
) -> Written:
    """Save the picks' stills, and the report `to` a file or else in the store."""
    opened = open_store(store)
    round_, picks = recorded_picks(opened, selection)
    table, sources = opened.table(only), opened.journal.latest().sources
    picked, stream_rows = table.rows_with(round_.samples), table.rows_with(streamed)
    shown_stream = picks_at(table, stream_rows, np.zeros(len(stream_rows)))[:SHEET_PICKS]
    failed = [*failed, *save_stills(opened, picks + shown_stream, workers)]
    announce("Writing the report")

    def shown(rows: np.ndarray) -> list[Shown]:
        return [
            Shown(s.id, s.source, s.time, s.label, thumbnail(opened.folder.read(still_name(s.id))))
            for s in map(table.sample, rows[:SHEET_PICKS].tolist())
        ]

    def times(rows: np.ndarray, number: int) -> list[float]:
        return (table.times[rows[table.sources[rows] == number]] / MICROSECONDS).tolist()

    timelines = [
        Timeline(
            table.source_names[number],
            sources[source].duration / MICROSECONDS,
            times(picked, number),
            times(stream_rows, number),
        )
        for number, source in enumerate(table.source_ids)
        if only is None or source in only
    ]
    report = Report(
        round_.id,
        round_.strategy,
        round_.mode,
        round_.created,
        opened.journal.latest().embedder.name,  # type: ignore[union-attr]
        int(table.mask_of(only).sum()),
        shown(picked),
        shown(stream_rows),
        timelines,
        evaluation,
        [(failure.source, failure.reason) for failure in failed],
        note,
    )
    url = plain_url(to) if to else opened.folder.url_of(f"reports/{round_.id}.html")
    parent, _, name = url.rpartition("/")
    Folder(parent or "/").write(name, as_html(report).encode())
    return Written(url, as_markdown(report, url))
