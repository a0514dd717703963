"""Training a model, and measuring what the labels bought."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import asdict
from textwrap import wrap
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from framesift.cli import options, printing
from framesift.cli.options import DEFAULT_STORE
from framesift.cli.printing import counted
from framesift.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from framesift.reports.assessment import Assessment
    from framesift.reports.evaluation import Evaluation
    from framesift.tasks.train.training import Trained

app = Typer()

AsFlow = Annotated[
    bool | None,
    Option(
        "--flow/--no-flow",
        help="Run as a Prefect flow run, on Dask.",
        show_default="if PREFECT_API_URL is set",
    ),
]


@app.command()
def train(
    finetune: Annotated[
        bool, Option("--finetune", help="Train the network itself, and not only a head.")
    ] = False,
    epochs: Annotated[int, Option(min=1, metavar="N", help="Passes, when fine-tuning.")] = 10,
    seed: options.Seed = 0,
    store: options.Store = DEFAULT_STORE,
    report: options.Report = None,
    flow: AsFlow = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Train the next version of the model on the labels, and report how good it is."""
    job = {"store": store, "report": report, "finetune": finetune, "epochs": epochs}
    _learn(job, {"seed": seed}, flow, scheduler, json)


@app.command()
def evaluate(
    strategies: Annotated[
        list[str] | None,
        Option(
            "--strategy",
            "--strategies",
            metavar="NAME",
            help="To compare with random picks. May be repeated, or hold commas.",
            show_default="auto and rd-dpp",
        ),
    ] = None,
    budget: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Labels in all.", show_default="100, or 10 a class"),
    ] = None,
    rounds: Annotated[int, Option(metavar="N", help="Steps up to the budget.")] = 10,
    seeds: Annotated[int, Option(metavar="N", help="Splits into training and test.")] = 6,
    labels_known: Annotated[
        bool,
        Option("--labels-known", help="Show strategies every label, as the RD-DPP paper does."),
    ] = False,
    since: options.Since = None,
    patterns: options.Patterns = None,
    seed: options.Seed = 0,
    store: options.Store = DEFAULT_STORE,
    report: options.Report = None,
    flow: AsFlow = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Simulate labelling on the labelled frames, and report how many labels selection saves."""
    names = tuple(",".join(strategies or ["auto", "rd-dpp"]).replace(",", " ").split())
    experiment = {
        "strategies": names,
        "budget": budget,
        "rounds": rounds,
        "seeds": seeds,
        "seed": seed,
        "labels_known": labels_known,
        "patterns": tuple(patterns or ()),
        "since": since,
    }
    _learn({"store": store, "report": report, "train": False}, experiment, flow, scheduler, json)


@app.command()
def predict(
    to: Annotated[str, Option(metavar="FILE", help="A CSV file.")] = "predictions.csv",
    store: options.Store = DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Write the model's label and confidence for every sample."""
    from framesift.execution.workers import workers_at
    from framesift.tasks.predict.predictions import predict

    with progress_bar(), workers_at(scheduler) as running:
        result = predict(store, to, running)
    classes = ", ".join(f"{name} {count:,}" for name, count in result.classes.items())
    guesses = counted(result.samples, "prediction")
    line = f"Wrote {guesses} of model {result.model} to {result.file}: {classes}."
    printing.show(json, asdict(result), [line])


def _learn(
    fields: dict[str, Any],
    experiment: dict[str, Any],
    as_flow: bool | None,
    scheduler: str | None,
    json: bool,
) -> None:
    from framesift.api.learning import LearnJob, learn
    from framesift.execution.workers import workers_at
    from framesift.tasks.evaluate.evaluation import Experiment

    job = LearnJob(experiment=Experiment(**experiment), **fields).checked()
    with progress_bar():
        if "PREFECT_API_URL" in os.environ if as_flow is None else as_flow:
            from framesift.flows.learning import learn_flow
            from framesift.flows.stages import launch

            result = launch(learn_flow, job, scheduler)
        else:
            with workers_at(scheduler) as running:
                result = learn(job, running)
    found = result.trained, result.assessment, result.evaluation, result.report.url
    printing.show(json, learned_fields(*found), learned_lines(*found))


def learned_fields(
    trained: Trained | str, model: Assessment | str, curves: Evaluation | str, report: str
) -> dict[str, Any]:
    from framesift.reports.figures import figures

    stored = None
    if not isinstance(trained, str):
        stored = {key: value for key, value in vars(trained).items() if key != "assessment"}
    return {"report": report, "model": stored} | figures(model, curves)


def learned_lines(
    trained: Trained | str, model: Assessment | str, curves: Evaluation | str, report: str
) -> Iterator[str]:
    from framesift.reports.answers import answers

    if not isinstance(trained, str):
        device = "GPU" if trained.device == "cuda" else "CPU"
        resumed = f", going on after epoch {trained.resumed}" if trained.resumed else ""
        yield (
            f"Stored model {trained.version}: a {trained.method} of {len(trained.classes)} "
            f"classes, trained on {counted(trained.labels, 'label')} on the {device}{resumed}."
        )
    if isinstance(model, str) and isinstance(curves, str):
        yield f"There is no learning curve, because {curves}."
    else:
        for answer in answers(model, curves):
            yield f"{answer.question} {answer.short}."
            yield from wrap(answer.detail, 100, initial_indent="  ", subsequent_indent="  ")
    yield f"Report: {report}"
