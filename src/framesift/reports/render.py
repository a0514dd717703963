"""Fill the templates. Users' text is escaped in both, so that it stays text."""

import re
from base64 import b64encode
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from framesift.reports.content import Evaluation, Report, Timeline
from framesift.reports.curves import MEASURES, coverage_png, learning_png

ARTIFACT_ROWS = 60  # of picks and of timelines: an artifact is a row in Prefect's database
BAR_CELLS = 30


def as_html(report: Report) -> str:
    return _render("report.html", report)


def as_markdown(report: Report, url: str) -> str:
    return _render("report.md", report, url=url, most=ARTIFACT_ROWS)


def _render(template: str, report: Report, **extra: Any) -> str:
    evaluation = report.evaluation if isinstance(report.evaluation, Evaluation) else None
    marked = [line for line in report.timelines if line.picks or line.streamed]
    return (
        _templates()
        .get_template(template)
        .render(
            report=report,
            evaluation=evaluation,
            measures=MEASURES,
            curves=[learning_png(evaluation, n) for n in range(len(MEASURES))]
            if evaluation
            else [],
            coverage=coverage_png(report.coverage),
            marked=marked,
            picked=sum(len(line.picks) for line in marked),
            streamed=sum(len(line.streamed) for line in marked),
            short=lambda source: source.removeprefix(report.folder),
            **extra,
        )
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("framesift.reports"),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        base64=lambda data: b64encode(data).decode(),
        number="{:,}".format,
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
