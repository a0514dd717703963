"""Gather what a report shows, and write it as HTML and JSON."""

import posixpath
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from framesift.errors import BadValueError
from framesift.execution.progress import announce
from framesift.execution.workers import Workers
from framesift.reports.assessment import Assessment
from framesift.reports.content import Pages, Report, shared_folder
from framesift.reports.evaluation import Evaluation
from framesift.storage.files import Folder, plain_url
from framesift.storage.store import Store, open_store
from framesift.tasks.evaluate.report_parts import (
    diversity_of_rounds,
    mistakes,
    pool_map,
    round_view,
)
from framesift.tasks.maintain.status import Failure
from framesift.tasks.select.candidates import narrowed


@dataclass(frozen=True)
class Findings:
    """What a flow's earlier stages found. A text in place of a result says why there is none."""

    name: str  # a round's, or else that of the report's files
    is_round: bool = False
    assessment: Assessment | str | None = None
    evaluation: Evaluation | str | None = None
    streamed: Sequence[str] = ()
    failed: Sequence[Failure] = ()
    note: str = ""
    only: Collection[str] | None = None  # the sources, paths and times of the pool
    patterns: Collection[str] = ()
    since: str | None = None

    @property
    def title(self) -> str:
        kind, _, number = self.name.partition("-")
        return f"{kind.capitalize()} {number * number.isdigit()}".strip()


@dataclass(frozen=True)
class Written:
    url: str
    markdown: str


def check_destination(to: str | None) -> None:
    """A slip of the hand must not put a report in place of a video or a label file."""
    if to is not None and not plain_url(to).lower().endswith((".html", ".htm")):
        raise BadValueError(f"--report must name a file that ends in .html, not {to}")


def round_report(store: str, selection: str, workers: Workers) -> Written:
    """Save a round's stills and its report, with no learning curve."""
    return write_report(store, Findings(selection, is_round=True), None, workers)


def write_report(store: str, findings: Findings, to: str | None, workers: Workers) -> Written:
    """Save a round's stills, and the report `to` a file or else in the store."""
    from framesift.reports.render import report_pages

    opened = open_store(store)
    table, model = opened.table(), findings.assessment
    pool = narrowed(table, findings.only, findings.patterns, findings.since).nonzero()[0]
    view, gone = (
        round_view(opened, table, findings.name, findings.streamed, pool, workers)
        if findings.is_round
        else (None, [])
    )
    wrong = mistakes(opened, table, model, workers) if isinstance(model, Assessment) else []
    announce("Writing the report")
    report = Report(
        findings.title,
        datetime.now(UTC),
        table.catalogue.embedder.name if table.catalogue.embedder else "",
        shared_folder(table.source_names),
        model,
        findings.evaluation,
        wrong,
        view,
        pool_map(table, pool),
        diversity_of_rounds(table),
        [(failure.source, failure.reason) for failure in (*findings.failed, *gone)],
        findings.note,
    )
    return save_pages(opened, findings.name, to, partial(report_pages, report))


def save_pages(store: Store, name: str, to: str | None, render: Callable[[str], Pages]) -> Written:
    """The JSON goes in the store either way: beside `to`, it might replace a user's file."""
    url = plain_url(to) if to else store.folder.url_of(f"reports/{name}.html")
    pages, (parent, file) = render(url), posixpath.split(url)
    store.folder.write(f"reports/{name}.json", pages.json.encode())
    Folder(parent).write(file, pages.html.encode())
    return Written(url, pages.markdown)
