"""Training a model, and measuring what the labels bought."""

from __future__ import annotations

import os
from collections.abc import Iterator
from textwrap import wrap
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option, Typer

import framesift
from framesift.cli import options, printing
from framesift.cli.progress_bar import progress_bar
from framesift.errors import counted

if TYPE_CHECKING:
    from framesift.api.learning import Learned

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
    context: Context,
    finetune: Annotated[
        bool, Option("--finetune", help="Train the network itself, and not only a head.")
    ] = False,
    epochs: Annotated[int, Option(min=1, metavar="N", help="Passes, when fine-tuning.")] = 10,
    seed: options.Seed = 0,
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    report: options.Report = None,
    flow: AsFlow = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Train the next version of the model on the labels, and report how good it is."""
    with progress_bar():
        if _is_flow(flow):
            result = _as_flow(context.params | {"experiment": {"seed": seed}}, scheduler)
        else:
            result = framesift.Store(store).train(**options.keywords(context, "flow"))
    printing.show(json, result, [*learned_lines(result), _next(result, target)])


@app.command()
def evaluate(
    context: Context,
    strategies: Annotated[
        list[str] | None,
        Option(
            "--strategy",
            "--strategies",
            metavar="NAME",
            help="To compare with random picks. May be repeated, or hold commas.",
            show_default="auto, and for classes rd-dpp",
        ),
    ] = None,
    budget: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Labels in all.", show_default="100, or 10 a class"),
    ] = None,
    rounds: Annotated[
        int | None,
        Option(metavar="N", help="Steps up to the budget.", show_default="10, for boxes 5"),
    ] = None,
    seeds: Annotated[
        int | None,
        Option(metavar="N", help="Splits into training and test.", show_default="6, for boxes 4"),
    ] = None,
    labels_known: Annotated[
        bool,
        Option("--labels-known", help="Show strategies every label, as the RD-DPP paper does."),
    ] = False,
    since: options.Since = None,
    source: options.Patterns = None,
    seed: options.Seed = 0,
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    report: options.Report = None,
    flow: AsFlow = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Simulate labelling on the labelled frames, and report how many labels selection saves."""
    strategies = strategies or None
    with progress_bar():
        if _is_flow(flow):
            experiment = context.params | {"strategies": strategies, "patterns": source or ()}
            job = context.params | {"train": False, "experiment": experiment}
            result = _as_flow(job, scheduler)
        else:
            keywords = options.keywords(context, "flow", "strategies")
            result = framesift.Store(store).evaluate(strategy=strategies, **keywords)
    printing.show(json, result, [*learned_lines(result), _next(result, target)])


def _is_flow(asked: bool | None) -> bool:
    return "PREFECT_API_URL" in os.environ if asked is None else asked


def _as_flow(job: dict[str, Any], scheduler: str | None) -> Learned:
    from framesift.flows.learning import LearnJob, run_learning

    return run_learning(LearnJob.model_validate(job), scheduler)


def _next(result: Learned, target: str | None) -> str:
    from framesift.reports.answers import NOT_WORTH_IT

    if any(answer["short"] == NOT_WORTH_IT for answer in result.answers):
        return printing.then("predict" if result.model else "train", target)
    return printing.then("select --budget 50", target)


def learned_lines(result: Learned) -> Iterator[str]:
    if model := result.model:
        device = "GPU" if model.device == "cuda" else "CPU"
        unit = "frame" if model.target == "boxes" else "label"
        kind = "" if model.method.endswith("head") else f"a {model.method} of "
        resumed = f", going on after epoch {model.resumed}" if model.resumed else ""
        yield (
            f"Stored model {model.version}{printing.for_target(model.target)}: "
            f"{kind}{len(model.classes)} classes, "
            f"trained on {counted(model.labels, unit)} on the {device}{resumed}."
        )
    if result.unmeasured:
        yield f"There is no test and no learning curve, because {result.unmeasured}."
    else:
        for answer in result.answers:
            yield f"{answer['question']} {answer['short']}."
            yield from wrap(answer["detail"], 100, initial_indent="  ", subsequent_indent="  ")
    yield f"Report: {result.report}"
