"""Sampling that sees each frame once."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

import framesift
from framesift.cli import options, printing
from framesift.cli.commands.rounds import DryRun, selected_lines
from framesift.cli.progress_bar import progress_bar
from framesift.errors import counted

app = Typer()

Steady = Annotated[
    bool,
    Option(
        "--steady/--no-steady",
        help="Refuse near-copies and pace the spending. Without, it is the paper's Algorithm 1.",
    ),
]


@app.command()
def stream(
    context: Context,
    source: Annotated[
        str,
        Argument(envvar="FRAMESIFT_SOURCE", help="A camera's URL, a video file, or - for a pipe."),
    ],
    budget: Annotated[
        str, Option(metavar="RATE|N", help="A rate (60/hour), or a count for a file or --duration.")
    ],
    duration: Annotated[
        str | None, Option(metavar="LENGTH", help="Stop after this long, such as 8h.")
    ] = None,
    fps: options.Fps = 1,
    embedder: options.Embedder = None,
    camera: options.Camera = None,
    crop: options.Crop = None,
    seed: options.Seed = 0,
    steady: Steady = True,
    keep_junk: options.KeepJunk = False,
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    json: options.Json = False,
) -> None:
    """Decide on each frame as it comes, and keep only the picks. Ctrl-C ends it."""
    opened = framesift.Store(store, create=True)
    result = opened.stream(**options.keywords(context), tell=printing.remark)
    printing.show(json, result, selected_lines(result))


@app.command()
def replay(
    context: Context,
    budget: Annotated[
        str,
        Option(
            metavar="N|RATE", help="A count that the cameras share, or a rate (60/hour) for each."
        ),
    ],
    since: options.Since = None,
    source: options.Patterns = None,
    seed: options.Seed = 0,
    steady: Steady = True,
    keep_junk: options.KeepJunk = False,
    dry_run: DryRun = False,
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Run the stream sampler over stored frames, one client a camera, and record the round."""
    with progress_bar():
        result = framesift.Store(store).replay(**options.keywords(context))
    printing.show(json, result, selected_lines(result))


@app.command()
def federate(
    context: Context,
    budget: Annotated[int, Option(min=1, metavar="N", help="Labels a client, a round.")] = 20,
    rounds: Annotated[int, Option(min=1, max=100, metavar="N", help="Parts of each stream.")] = 5,
    aggregate: Annotated[
        bool, Option("--aggregate", help="Also average the clients' weights into a global model.")
    ] = False,
    seed: options.Seed = 0,
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    report: options.Report = None,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
    json: options.Json = False,
) -> None:
    """Run federated rounds on labelled frames, one client a camera, as a Prefect flow run."""
    from framesift.flows.federated import FederatedJob, run_federated

    with progress_bar():
        result = run_federated(FederatedJob.model_validate(context.params), scheduler, workers)
    lines = [
        f"{client.name}, with {counted(client.labels[-1], 'label')}: "
        + "; ".join(f"{arm} {runs[:, -1].mean():.1f}%" for arm, runs in client.accuracy.items())
        for client in result.federation.clients
    ]
    fields = {"report": result.report} | result.federation.figures()
    printing.show(
        json,
        fields,
        [*printing.abridged(lines), f"Report: {result.report}", printing.then("train", target)],
    )
