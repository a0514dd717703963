"""Render the HTML and Markdown templates, escaping users' text in both."""

import re
from base64 import b64encode
from functools import cache, partial
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from framesift.reports import charts
from framesift.reports.answers import NOT_WORTH_IT, random_needs, versus
from framesift.reports.assessment import Assessment
from framesift.reports.content import Diversity, Pages, Report, Timeline, short_name
from framesift.reports.drawing import COLOURS
from framesift.reports.evaluation import (
    ACCURACY,
    DIVERSITY,
    LOGISTIC,
    RECALL,
    BoxEvaluation,
    Evaluation,
)
from framesift.reports.federation import Federation
from framesift.reports.figures import figures
from framesift.reports.next_steps import next_steps

ARTIFACT_ROWS = 60  # of a table: an artifact is a row in Prefect's database
MATRIX_CLASSES = 50
BAR_CELLS = 30


def report_pages(report: Report, url: str) -> Pages:
    model, curves = (
        None if isinstance(part, Exception) else part
        for part in (report.assessment, report.evaluation)
    )
    marked = [t for t in report.round.timelines if t.picks or t.streamed] if report.round else []
    of_boxes = report.detectors is not None
    numbers = figures(report.assessment, report.evaluation, report.outlook, of_boxes)
    is_worth_more = all(answer["short"] != NOT_WORTH_IT for answer in numbers["answers"])
    return _pages(
        "report",
        numbers | {"title": report.title},
        report=report,
        round=report.round,
        model=model,
        curves=curves,
        answers=numbers["answers"],
        steps=list(next_steps(report, is_worth_more)),
        of_boxes=of_boxes,
        charts=_charts(report),
        marked=marked,
        short=partial(short_name, folder=report.folder),
        url=url,
    )


def federation_pages(federation: Federation, url: str) -> Pages:
    clients = federation.clients[:ARTIFACT_ROWS] if len(federation.clients) > 1 else []
    pictures = [
        charts.rounds_png(lines) for lines in (federation.means(), *(c.accuracy for c in clients))
    ]
    return _pages("federation", federation.figures(), report=federation, charts=pictures, url=url)


def _charts(report: Report) -> dict[str, bytes]:
    drawn, model, curves = {}, report.assessment, report.evaluation
    if isinstance(curves, BoxEvaluation):
        drawn["by frames"] = charts.box_learning_png(curves, by_boxes=False)
        drawn["by boxes"] = charts.box_learning_png(curves, by_boxes=True)
    if isinstance(curves, Evaluation):
        drawn["accuracy"] = charts.learning_png(curves, ACCURACY)
        drawn["recall"] = charts.learning_png(curves, RECALL)
        drawn["simulated sdiv"] = charts.diversity_png(
            {
                name: Diversity(
                    curves.scores(name, DIVERSITY).mean(0).tolist(), curves.switch(name)
                )
                for name in curves.curves
            }
        )
    if isinstance(model, Assessment) and len(model.counts) > 1:
        drawn["growth"] = charts.growth_png(model)
    if report.round and report.round.coverage:
        drawn["coverage"] = charts.coverage_png(report.round.coverage)
    if days := report.days:
        drawn["days"] = charts.days_png(
            days, [short_name(at, report.folder) for at in days.cameras]
        )
    if report.map:
        drawn["map"] = charts.map_png(report.map)
    if report.diversity:
        drawn["sdiv"] = charts.diversity_png({"your rounds": report.diversity})
    return drawn


def _pages(name: str, numbers: dict[str, Any], **content: Any) -> Pages:
    html, markdown = (
        _templates().get_template(f"{name}.{kind}").render(**content) for kind in ("html", "md")
    )
    return Pages(html, markdown, msgspec.json.format(msgspec.json.encode(numbers)).decode())


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("framesift.reports"),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        zip=zip,
        versus=versus,
        random_needs=random_needs,
        COLOURS=COLOURS,
        RECALL=RECALL,
        LOGISTIC=LOGISTIC,
        most=ARTIFACT_ROWS,
        MATRIX_CLASSES=MATRIX_CLASSES,
    )
    templates.filters.update(
        base64=lambda data: b64encode(data).decode(),
        number="{:,}".format,
        tenths="{:.1f}".format,
        whole="{:.0f}".format,
        short_name=short_name,
        clock=_clock,
        text=_markdown_text,
        bar=_bar,
    )
    return templates


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours = f"{minutes // 60}:{minutes % 60:02d}" if minutes >= 60 else minutes
    return f"{hours}:{tenths / 10:04.1f}"


def _markdown_text(text: str) -> str:
    return re.sub(r"[^\w ,/]|(?<![^\W_])_|_(?![^\W_])", lambda m: f"&#{ord(m[0])};", text)


def _bar(line: Timeline) -> str:
    cells = ["·"] * BAR_CELLS
    for mark, times in (("○", line.streamed), ("●", line.picks)):
        for time in times:
            cells[min(int(BAR_CELLS * time / (line.duration or 1)), BAR_CELLS - 1)] = mark
    return "".join(cells)
