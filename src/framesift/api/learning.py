"""The steps from labels to a model, learning curves and their report."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np

from framesift.errors import BadValueError, TooFewLabelsError
from framesift.execution.workers import Workers
from framesift.reports.assessment import Assessment
from framesift.reports.box_assessment import BoxAssessment
from framesift.reports.evaluation import BoxEvaluation, Curves, Evaluation
from framesift.reports.figures import figures
from framesift.reports.outlook import Outlook
from framesift.storage.journal import Journal
from framesift.storage.records import BOXES
from framesift.storage.table import SampleTable
from framesift.tasks.evaluate.box_evaluation import evaluate_boxes, simulated_frames
from framesift.tasks.evaluate.evaluation import Experiment, evaluate
from framesift.tasks.evaluate.report import Findings, check_destination, write_report
from framesift.tasks.evaluate.simulation import rounds as simulated_rounds  # noqa: F401
from framesift.tasks.evaluate.stand_in import estimate, of_the_picks
from framesift.tasks.train.assessment import assess, make_folds
from framesift.tasks.train.box_assessment import assess_boxes
from framesift.tasks.train.box_splits import frames_in_use
from framesift.tasks.train.box_training import labelled_objects, require_boxes, train_boxes
from framesift.tasks.train.finetuning import check_tunable
from framesift.tasks.train.fitting import Fitted, fit_model
from framesift.tasks.train.labelled import MOST_CLASSES, are_picks, require_labels, training_rows
from framesift.tasks.train.training import Trained, train

P = ParamSpec("P")
T = TypeVar("T")
Stage = Callable[[Any], Any]  # wraps each step, which is how a flow makes it a Prefect task


class Results(NamedTuple):
    trained: Trained | None
    assessment: Assessment | BoxAssessment | TooFewLabelsError
    curves: Evaluation | BoxEvaluation | TooFewLabelsError | None
    outlook: Outlook | None = None


@dataclass(frozen=True)
class Learned:
    """docs/training.md lists the fields of the figures."""

    report: str
    model: Trained | None
    answers: list[dict[str, str]]
    test: dict[str, Any] | None
    curves: dict[str, Any]
    gains: dict[str, Any] | None
    saving: dict[str, Any] | None
    doubling: dict[str, float] | None
    unmeasured: str | None  # why there is neither a test nor a curve, if so
    markdown: str = field(repr=False)  # the report, for a Prefect artifact


def check_learnable(
    table: SampleTable, finetune: bool, report: str | None, labels_known: bool = False
) -> None:
    """Refuse a wrong call before any work starts."""
    check_destination(report)
    if table.target.name == BOXES:
        check_boxes(table, finetune, labels_known)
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


def check_boxes(table: SampleTable, finetune: bool, labels_known: bool) -> None:
    if finetune:
        raise BadValueError("`finetune=` is for classes: export the boxes, and train your detector")
    if labels_known:
        raise BadValueError("`labels_known=` is for classes: leave it out")
    try:
        require_boxes(table)
    except TooFewLabelsError as lack:
        raise TooFewLabelsError(
            f"there is nothing to learn from, because {lack}: get some by select, export and label"
        ) from None


def require_trained(learned: Learned) -> Learned:
    """Whether boxes can be learned shows only once their frames have objects."""
    if learned.model is None:
        raise TooFewLabelsError(f"there is nothing to learn from, because {learned.unmeasured}")
    return learned


def learn(
    journal: Journal,
    table: SampleTable,
    experiment: Experiment,
    workers: Workers,
    *,
    store_model: bool = True,
    epochs: int | None = None,
    detector: str | None = None,
    report: str | None = None,
    round_: Findings | None = None,
    stage: Stage | None = None,
) -> Learned:
    """Train or only test a model, simulate the experiment, and report on those and on a round.

    For boxes a simulation takes minutes, so it is left out where a model is stored.
    """
    check_destination(report)
    steps = Steps(journal, table, experiment, workers, stage or (lambda work: work))
    of_boxes = table.target.name == BOXES
    trained, assessment, curves, outlook = (
        steps.of_boxes(store_model, detector) if of_boxes else steps.of_classes(store_model, epochs)
    )
    if trained or of_boxes:
        table = SampleTable(journal.latest(), table.target.name)  # with the new model and objects
    name = f"model-{trained.version}" if trained else f"evaluation-{datetime.now(UTC):%FT%H%M%S}"
    findings = round_ or Findings(name)
    findings = replace(findings, assessment=assessment, evaluation=curves, outlook=outlook)
    written = steps.stage(write_report)(table, findings, report, workers)
    is_unmeasured = isinstance(assessment, Exception) and not isinstance(curves, Curves)
    return Learned(
        report=written.url,
        model=trained,
        unmeasured=str(curves or assessment) if is_unmeasured else None,
        markdown=written.markdown,
        **figures(assessment, curves, outlook, of_boxes),
    )


@dataclass(frozen=True)
class Steps:
    journal: Journal
    table: SampleTable
    experiment: Experiment
    workers: Workers
    stage: Stage

    def of_classes(self, store_model: bool, epochs: int | None) -> Results:
        journal, table, seed, workers = self.journal, self.table, self.experiment.seed, self.workers
        result = (
            self._step(train)(journal, table, seed, workers, epochs)
            if store_model
            else self._step(assess_head)(table, seed, workers)
        )
        if isinstance(result, Exception):
            return Results(None, result, result)
        (trained, assessment, fitted), asked = result, self.experiment
        if are_picks(table, np.flatnonzero((table.labels >= 0) & ~table.held_out())):
            asked = of_the_picks(table, asked) if store_model else asked
            curves = self._step(estimate)(table, fitted.head, fitted.codes, asked, workers)
        else:
            curves = self._step(evaluate)(table, asked, workers)
        return Results(trained, assessment, curves, fitted.outlook)

    def of_boxes(self, store_model: bool, detector: str | None) -> Results:
        journal, table, seed, workers = self.journal, self.table, self.experiment.seed, self.workers
        rows = frames_in_use(table, seed)
        if not store_model:
            rows = np.union1d(rows, simulated_frames(table, self.experiment))
        objects = self.stage(labelled_objects)(journal, table, rows, workers, detector)
        if not store_model:
            assessment = self._step(assess_boxes)(table, objects, None, seed, workers)
            curves = self._step(evaluate_boxes)(table, objects, self.experiment, workers)
            return Results(None, assessment, curves)
        if isinstance(
            result := self._step(train_boxes)(journal, table, objects, seed, workers), Exception
        ):
            return Results(None, result, None)
        trained, head = result
        return Results(trained, self._step(assess_boxes)(table, objects, head, seed, workers), None)

    def _step(self, work: Callable[P, T]) -> Callable[P, T | TooFewLabelsError]:
        """Too few labels for one part leave the other parts of the report standing."""

        @wraps(work)
        def attempt(*args: P.args, **kwargs: P.kwargs) -> T | TooFewLabelsError:
            try:
                return work(*args, **kwargs)
            except TooFewLabelsError as error:
                return error

        return self.stage(attempt)


def assess_head(
    table: SampleTable, seed: int, workers: Workers
) -> tuple[None, Assessment | TooFewLabelsError, Fitted]:
    """As `train`, and store nothing."""
    require_labels(table, rows := training_rows(table, seed))
    fitted = fit_model(table, rows, seed, workers)
    try:
        return None, assess(table, make_folds(table, seed), seed, workers), fitted
    except TooFewLabelsError as error:
        return None, error, fitted
