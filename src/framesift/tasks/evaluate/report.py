"""Gather what a report shows, and write it as HTML and JSON."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from framesift.errors import BadValueError, Failure, TooFewLabelsError
from framesift.execution.progress import announce
from framesift.execution.workers import Workers
from framesift.reports.assessment import Assessment
from framesift.reports.box_assessment import BoxAssessment
from framesift.reports.content import Pages, Report, shared_folder
from framesift.reports.evaluation import BoxEvaluation, Evaluation
from framesift.reports.outlook import Outlook
from framesift.storage.files import Folder, plain_url
from framesift.storage.records import BOXES
from framesift.storage.table import SampleTable
from framesift.tasks.annotate.left_out import left_out_rows
from framesift.tasks.evaluate.days import predicted_days
from framesift.tasks.evaluate.report_parts import (
    box_misses,
    diversity_of_rounds,
    mistakes,
    pool_map,
    round_view,
)
from framesift.tasks.select.candidates import narrowed
from framesift.tasks.select.request import Scope


@dataclass(frozen=True)
class Findings:
    """What a flow's earlier stages found. An error in place of a result says why there is none."""

    name: str  # a round's, or else that of the report's files
    is_round: bool = False
    assessment: Assessment | BoxAssessment | TooFewLabelsError | None = None
    evaluation: Evaluation | BoxEvaluation | TooFewLabelsError | None = None
    outlook: Outlook | None = None
    streamed: Sequence[str] = ()
    failed: Sequence[Failure] = ()
    note: str = ""
    scope: Scope = Scope()  # of the pool

    @property
    def title(self) -> str:
        kind, _, number = self.name.partition("-")
        return f"{kind.capitalize()} {number * number.isdigit()}".strip()


@dataclass(frozen=True)
class Written:
    url: str
    markdown: str


def check_destination(to: str | None) -> None:
    """Require an HTML name, so that a report cannot overwrite a video or a label file."""
    if to is not None and not plain_url(to).lower().endswith((".html", ".htm")):
        raise BadValueError(f"`report=` must name a file that ends in .html, not {to}")


def write_report(
    table: SampleTable, findings: Findings, to: str | None, workers: Workers
) -> Written:
    """Save a round's stills, and the report `to` a file or else in the store."""
    from framesift.reports.render import report_pages

    snapshot, model = table.snapshot, findings.assessment
    pool = narrowed(table, findings.scope).nonzero()[0]
    view, gone = (
        round_view(table, findings.name, findings.streamed, pool, workers)
        if findings.is_round
        else (None, [])
    )
    wrong = mistakes(table, model, workers) if isinstance(model, Assessment) else []
    if isinstance(model, BoxAssessment):
        wrong = box_misses(table, model, workers)
    of_boxes = table.target.name == BOXES
    detectors = dict.fromkeys(posixpath.basename(at.detector) for at in snapshot.object_segments)
    announce("Writing the report")
    report = Report(
        title=findings.title,
        created=datetime.now(UTC),
        embedder=snapshot.embedder.name if snapshot.embedder else "",
        folder=shared_folder(table.source_names),
        assessment=model,
        evaluation=findings.evaluation,
        mistakes=wrong,
        round=view,
        map=None if of_boxes else pool_map(table, pool),
        diversity=None if of_boxes else diversity_of_rounds(table),
        failed=[(failure.source, failure.reason) for failure in (*findings.failed, *gone)],
        note=findings.note,
        detectors=list(detectors) if of_boxes else None,
        outlook=findings.outlook,
        days=None if of_boxes else predicted_days(table),
        left_out=left_out_rows(snapshot.folder),
        store=snapshot.folder.url,
        target=table.target.name,
    )
    return save_pages(snapshot.folder, findings.name, to, partial(report_pages, report))


def save_pages(store: Folder, name: str, to: str | None, render: Callable[[str], Pages]) -> Written:
    """The JSON goes in the store either way: beside `to`, it might replace a user's file."""
    url = plain_url(to) if to else store.url_of(f"reports/{name}.html")
    pages, (parent, file) = render(url), posixpath.split(url)
    store.write(f"reports/{name}.json", pages.json.encode())
    Folder(parent).write(file, pages.html.encode())
    return Written(url, pages.markdown)
