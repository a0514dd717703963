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
    printing.show(json, result, learned_lines(result))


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
    printing.show(json, result, learned_lines(result))


@app.command()
def predict(
    context: Context,
    to: Annotated[
        str | None,
        Option(
            metavar="PATH",
            help="A CSV file. For boxes also a .json file (coco) or a folder (yolo).",
            show_default="predictions.csv",
        ),
    ] = None,
    format: Annotated[
        str | None, Option(metavar="NAME", help="csv, coco or yolo.", show_default="as --to says")
    ] = None,
    min_score: Annotated[
        float | None, Option(metavar="P", help="Leave out boxes below this.", show_default="0.05")
    ] = None,
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Write the model's label and confidence for every sample, or its boxes."""
    to = to or "predictions" + {"coco": ".json", "yolo": ""}.get(format or "", ".csv")
    with progress_bar():
        table = framesift.Store(store).predict(to=to, **options.keywords(context, "to"))
    counts = table["prediction"].value_counts().to_pylist()
    classes = dict(sorted((entry["values"], entry["counts"]) for entry in counts))
    notes = {key.decode(): value.decode() for key, value in table.schema.metadata.items()}
    file, model = notes["file"], int(notes["model"])
    tally = ", ".join(f"{name} {count:,}" for name, count in classes.items())
    lines = [f"Wrote {counted(len(table), 'prediction')} of model {model} to {file}: {tally}."]
    fields = {"file": file, "model": model, "samples": len(table), "classes": classes}
    if "frames" in notes:
        left = int(notes["undetected"])
        fields |= {"samples": int(notes["frames"]), "boxes": len(table), "undetected": left}
        if left:
            lines.append(f"Left out {counted(left, 'frame')} with no objects yet: run `detect()`.")
    printing.show(json, fields, lines)


def _is_flow(asked: bool | None) -> bool:
    return "PREFECT_API_URL" in os.environ if asked is None else asked


def _as_flow(job: dict[str, Any], scheduler: str | None) -> Learned:
    from framesift.flows.learning import LearnJob, run_learning

    return run_learning(LearnJob.model_validate(job), scheduler)


def learned_lines(result: Learned) -> Iterator[str]:
    if model := result.model:
        device = "GPU" if model.device == "cuda" else "CPU"
        unit = "frame" if model.target == "boxes" else "label"
        resumed = f", going on after epoch {model.resumed}" if model.resumed else ""
        yield (
            f"Stored model {model.version}{printing.for_target(model.target)}: "
            f"a {model.method} of {len(model.classes)} classes, "
            f"trained on {counted(model.labels, unit)} on the {device}{resumed}."
        )
    if result.unmeasured:
        yield f"There is no test and no learning curve, because {result.unmeasured}."
    else:
        for answer in result.answers:
            yield f"{answer['question']} {answer['short']}."
            yield from wrap(answer["detail"], 100, initial_indent="  ", subsequent_indent="  ")
    yield f"Report: {result.report}"
