"""The steps from labels to a model, learning curves and their report."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from framesift.errors import BadValueError, TooFewLabelsError
from framesift.execution.workers import Workers
from framesift.reports.assessment import Assessment
from framesift.reports.figures import figures
from framesift.storage.journal import Journal
from framesift.storage.records import BOXES
from framesift.storage.table import SampleTable
from framesift.tasks.evaluate.evaluation import Experiment, evaluate
from framesift.tasks.evaluate.report import Findings, check_destination, write_report
from framesift.tasks.train.assessment import assess, make_folds
from framesift.tasks.train.box_training import require_boxes, train_boxes
from framesift.tasks.train.finetuning import check_tunable
from framesift.tasks.train.labelled import MOST_CLASSES, require_labels, training_rows
from framesift.tasks.train.training import Trained, train

P = ParamSpec("P")
T = TypeVar("T")
Stage = Callable[[Any], Any]  # wraps each step, which is how a flow makes it a Prefect task


@dataclass(frozen=True)
class Learned:
    """docs/training.md lists the fields of the figures."""

    report: str
    model: Trained | None
    answers: list[dict[str, str]]
    test: dict[str, Any] | None
    curves: dict[str, Any]
    gains: dict[str, Any] | None
    unmeasured: str | None  # why there is neither a test nor a curve, if so
    markdown: str = field(repr=False)  # the report, for a Prefect artifact


def check_learnable(table: SampleTable, finetune: bool, report: str | None) -> None:
    """Refuse a wrong call before any work starts."""
    check_destination(report)
    if table.target.name == BOXES:
        check_boxes(table, finetune)
        return
    try:
        require_labels(table, training_rows(table, 0))
    except TooFewLabelsError as lack:
        raise TooFewLabelsError(
            f"there is nothing to learn from, because {lack}: a model needs labels of two "
            f"to {MOST_CLASSES:,} classes, from select, export and label"
        ) from None
    if finetune:
        check_tunable(table)


def check_boxes(table: SampleTable, finetune: bool) -> None:
    if finetune:
        raise BadValueError("`finetune=` is for classes: export the boxes, and train your detector")
    try:
        require_boxes(table)
    except TooFewLabelsError as lack:
        raise TooFewLabelsError(
            f"there is nothing to learn from, because {lack}: get some by select, export and label"
        ) from None


def learn(
    journal: Journal,
    table: SampleTable,
    experiment: Experiment,
    workers: Workers,
    *,
    store_model: bool = True,
    epochs: int | None = None,
    report: str | None = None,
    round_: Findings | None = None,
    stage: Stage | None = None,
) -> Learned:
    """Train or only test a model, simulate the experiment, and report on those and on a round."""

    def step(work: Callable[P, T]) -> Callable[P, T | TooFewLabelsError]:
        """Too few labels for one part leave the other parts of the report standing."""

        @wraps(work)
        def attempt(*args: P.args, **kwargs: P.kwargs) -> T | TooFewLabelsError:
            try:
                return work(*args, **kwargs)
            except TooFewLabelsError as error:
                return error

        return stage(attempt) if stage else attempt

    check_destination(report)
    seed, trained = experiment.seed, None
    if table.target.name == BOXES:  # TEMPORARY: no assessment, curves or report yet
        boxed = step(train_boxes)(journal, table, seed, workers) if store_model else None
        trained = None if isinstance(boxed, Exception) else boxed
        return Learned("", trained, [], None, {}, None, "of no report", "")
    if not store_model:
        assessment = step(assess_head)(table, seed, workers)
    elif isinstance(result := step(train)(journal, table, seed, workers, epochs), Exception):
        assessment = result
    else:
        trained, assessment = result
    curves = step(evaluate)(table, experiment, workers)
    name = f"model-{trained.version}" if trained else f"evaluation-{datetime.now(UTC):%FT%H%M%S}"
    findings = replace(round_ or Findings(name), assessment=assessment, evaluation=curves)
    written = (stage(write_report) if stage else write_report)(table, findings, report, workers)
    is_unmeasured = isinstance(assessment, Exception) and isinstance(curves, Exception)
    return Learned(
        report=written.url,
        model=trained,
        unmeasured=str(curves) if is_unmeasured else None,
        markdown=written.markdown,
        **figures(assessment, curves),
    )


def assess_head(table: SampleTable, seed: int, workers: Workers) -> Assessment:
    return assess(table, make_folds(table, seed), seed, workers)
