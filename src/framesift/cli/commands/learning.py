"""Training a model, and measuring what the labels bought."""

from __future__ import annotations

import os
from collections.abc import Iterator
from textwrap import wrap
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

import framesift
from framesift.cli import options, printing
from framesift.cli.options import DEFAULT_STORE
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
    finetune: Annotated[
        bool, Option("--finetune", help="Train the network itself, and not only a head.")
    ] = False,
    epochs: Annotated[int, Option(min=1, metavar="N", help="Passes, when fine-tuning.")] = 10,
    seed: options.Seed = 0,
    target: options.Target = None,
    store: options.Store = DEFAULT_STORE,
    report: options.Report = None,
    flow: AsFlow = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Train the next version of the model on the labels, and report how good it is."""
    job = {"target": target, "finetune": finetune, "epochs": epochs, "seed": seed, "report": report}
    _learn(store, job, None, flow, scheduler, json)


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
    source: options.Patterns = None,
    seed: options.Seed = 0,
    target: options.Target = None,
    store: options.Store = DEFAULT_STORE,
    report: options.Report = None,
    flow: AsFlow = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Simulate labelling on the labelled frames, and report how many labels selection saves."""
    simulation = {
        "strategy": strategies or ["auto", "rd-dpp"],
        "budget": budget,
        "rounds": rounds,
        "seeds": seeds,
        "labels_known": labels_known,
        "source": source,
        "since": since,
    }
    job = {"target": target, "seed": seed, "report": report}
    _learn(store, job, simulation, flow, scheduler, json)


@app.command()
def predict(
    to: Annotated[str, Option(metavar="FILE", help="A CSV file.")] = "predictions.csv",
    target: options.Target = None,
    store: options.Store = DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Write the model's label and confidence for every sample."""
    with progress_bar():
        table = framesift.Store(store).predict(to=to, target=target, scheduler=scheduler)
    counts = table["prediction"].value_counts().to_pylist()
    classes = dict(sorted((entry["values"], entry["counts"]) for entry in counts))
    file, model = table.schema.metadata[b"file"].decode(), int(table.schema.metadata[b"model"])
    tally = ", ".join(f"{name} {count:,}" for name, count in classes.items())
    line = f"Wrote {counted(len(table), 'prediction')} of model {model} to {file}: {tally}."
    fields = {"file": file, "model": model, "samples": len(table), "classes": classes}
    printing.show(json, fields, [line])


def _learn(
    store: str,
    job: dict[str, Any],
    simulation: dict[str, Any] | None,
    as_flow: bool | None,
    scheduler: str | None,
    json: bool,
) -> None:
    with progress_bar():
        if "PREFECT_API_URL" in os.environ if as_flow is None else as_flow:
            from framesift.flows.learning import LearnJob, run_learning

            asked = LearnJob.model_validate({"store": store, "evaluate": simulation} | job)
            result = run_learning(asked, scheduler)
        elif simulation:
            result = framesift.Store(store).evaluate(**job, **simulation, scheduler=scheduler)
        else:
            result = framesift.Store(store).train(**job, scheduler=scheduler)
    printing.show(json, result, learned_lines(result))


def learned_lines(result: Learned) -> Iterator[str]:
    if model := result.model:
        device = "GPU" if model.device == "cuda" else "CPU"
        resumed = f", going on after epoch {model.resumed}" if model.resumed else ""
        yield (
            f"Stored model {model.version}: a {model.method} of {len(model.classes)} "
            f"classes, trained on {counted(model.labels, 'label')} on the {device}{resumed}."
        )
    if result.unmeasured:
        yield f"There is no learning curve, because {result.unmeasured}."
    else:
        for answer in result.answers:
            yield f"{answer['question']} {answer['short']}."
            yield from wrap(answer["detail"], 100, initial_indent="  ", subsequent_indent="  ")
    yield f"Report: {result.report}"
