"""Gather what a round's report shows, and write it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from framesift.errors import BadValueError
from framesift.reports.content import SHEET_PICKS, Evaluation, Report, Shown, Timeline, thumbnail
from framesift.reports.render import as_html, as_markdown
from framesift.selectors.coverage import coverage
from framesift.storage.files import Folder, plain_url
from framesift.storage.records import MICROSECONDS
from framesift.storage.store import open_store
from framesift.storage.table import SampleTable
from framesift.tasks.offer import narrowed
from framesift.tasks.picks import Pick, pick_at, recorded_picks
from framesift.tasks.progress import announce
from framesift.tasks.request import Request
from framesift.tasks.status import Failure
from framesift.tasks.stills import encode_picks, saved_name
from framesift.tasks.workers import Workers

COVERAGE_ROWS = 20_000
RANDOM_RUNS = 5


@dataclass(frozen=True)
class Findings:
    """What the flow's earlier stages found."""

    selection: str
    streamed: Sequence[str]
    evaluation: Evaluation | str
    failed: Sequence[Failure]
    note: str


@dataclass(frozen=True)
class Written:
    url: str
    markdown: str


def check_destination(to: str) -> None:
    """A slip of the hand must not put a report in place of a video or a label file."""
    if not plain_url(to).lower().endswith((".html", ".htm")):
        raise BadValueError(f"--report must name a file that ends in .html, not {to}")


def round_report(store: str, selection: str, workers: Workers) -> Written:
    """Save a round's stills and its report, with no learning curve."""
    findings = Findings(selection, [], "this run only picks", [], "")
    return write_report(store, Request("1"), None, findings, None, workers)


def write_report(
    store: str,
    request: Request,
    only: Collection[str] | None,
    findings: Findings,
    to: str | None,
    workers: Workers,
) -> Written:
    """Save the picks' stills, and the report `to` a file or else in the store."""
    opened = open_store(store)
    table, catalogue = opened.table(), opened.journal.latest()
    round_, picks = recorded_picks(opened, findings.selection, table)
    picked, streamed = table.rows_with(round_.samples), table.rows_with(findings.streamed)
    stream_picks = [pick_at(table, row, 0, "", None) for row in streamed[:SHEET_PICKS]]
    _, gone = encode_picks(opened, picks + stream_picks, workers)
    announce("Writing the report")

    def shown(some: list[Pick], rows: np.ndarray) -> list[Shown]:
        return [
            Shown(p.id, p.source, p.time, p.reason, table.sample(row).label, thumbnail(jpeg))
            for p, row in zip(some[:SHEET_PICKS], rows, strict=False)
            for jpeg in [opened.folder.read(saved_name(p))]
        ]

    def times(rows: np.ndarray, number: int) -> list[float]:
        return (table.times[rows[table.sources[rows] == number]] / MICROSECONDS).tolist()

    pool = np.flatnonzero(narrowed(table, only, request.patterns, request.since))
    timelines = [
        Timeline(
            table.source_names[number],
            catalogue.sources[table.source_ids[number]].duration / MICROSECONDS,
            times(picked, number),
            times(streamed, number),
        )
        for number in np.unique(table.sources[np.r_[pool, picked, streamed]])
    ]
    report = Report(
        selection=round_.id,
        strategy=round_.strategy,
        mode=round_.mode,
        created=round_.created,
        embedder=catalogue.embedder.name if catalogue.embedder else "",
        samples=len(pool),
        picks=shown(picks, picked),
        streamed=shown(stream_picks, streamed),
        timelines=timelines,
        coverage=_coverage(table, pool, picked, round_.strategy),
        evaluation=findings.evaluation,
        failed=[(failure.source, failure.reason) for failure in (*findings.failed, *gone)],
        note=findings.note,
    )
    url = plain_url(to) if to else opened.folder.url_of(f"reports/{round_.id}.html")
    parent, _, name = url.rpartition("/")
    Folder(parent or "/").write(name, as_html(report).encode())
    return Written(url, as_markdown(report, url))


def _coverage(
    table: SampleTable, pool: np.ndarray, picked: np.ndarray, strategy: str
) -> dict[str, np.ndarray]:
    """Return the percentage covered after each pick, for random picks and for the round's."""
    rng, earlier = np.random.default_rng(0), np.setdiff1d(table.taken(), picked)
    offered = np.union1d(np.setdiff1d(pool, earlier), picked)
    sample = np.sort(rng.choice(offered, min(len(offered), COVERAGE_ROWS), replace=False))
    rows, before = (np.asarray(table.features[some]) for some in (sample, earlier))
    draws = [rng.choice(offered, len(picked), replace=False) for _ in range(RANDOM_RUNS)]
    *random, own = (
        100 * coverage(rows, np.asarray(table.features[some]), before) for some in (*draws, picked)
    )
    return {"random": np.mean(random, axis=0), strategy: own}
