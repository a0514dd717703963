"""Running unattended."""

import logging
import signal
from contextlib import suppress
from datetime import timedelta
from typing import Annotated

from typer import Argument, Context, Option, Typer

import framesift
from framesift.cli import options, printing
from framesift.errors import BadValueError

app = Typer()

INBOX = "The folder or s3:// prefix where video and label files arrive."
Exports = Annotated[
    str | None, Option(metavar="URL", help="Export each round to a folder under this one.")
]
Webhook = Annotated[
    str | None,
    Option(metavar="[HOST:]PORT", help="Take the bucket's notifications here, and do not poll."),
]
Queue = Annotated[
    str | None,
    Option(metavar="URL", help="Take the bucket's notifications from SQS, and do not poll."),
]


@app.command()
def serve(
    context: Context,
    watch: Annotated[str | None, Option(metavar="URL", help=INBOX)] = None,
    cron: Annotated[
        str, Option(metavar="SCHEDULE", help="When to select, in local time.")
    ] = "0 6 * * *",
    budget: options.Budget = "50",
    strategy: options.Strategy = "auto",
    per_source: options.PerSource = None,
    per_camera: options.PerCamera = None,
    min_gap: options.MinGap = None,
    since: options.Since = None,
    target: options.Target = None,
    detector: options.Detector = None,
    favour: options.Favour = None,
    exports: Exports = None,
    fps: options.Fps = 1,
    embedder: options.Embedder = None,
    cameras: options.Cameras = None,
    sweep: Annotated[
        str, Option(metavar="LENGTH", help="How often to look for what no event announced.")
    ] = "5min",
    webhook: Webhook = None,
    queue: Queue = None,
    port: Annotated[
        int, Option(min=1, max=65535, metavar="N", help="Of the UI, unless PREFECT_API_URL is set.")
    ] = 4200,
    store: options.Store = options.DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
    json: options.Json = False,
) -> None:
    """Ingest what arrives, select on a schedule and train on new labels, with Prefect's UI."""
    from framesift.api.loop import check_for_boxes, check_run
    from framesift.api.options import named_detector, request
    from framesift.api.parsing import parse_seconds
    from framesift.flows.deployments import deployment_name, deployments
    from framesift.flows.ingesting import IngestJob
    from framesift.flows.parameters import keywords
    from framesift.flows.selecting import SelectJob
    from framesift.flows.serving import serve
    from framesift.flows.watcher import Watch, Watcher
    from framesift.storage.files import plain_url

    store = plain_url(store)
    watch, exports, cameras = (url and plain_url(url) for url in (watch, exports, cameras))
    if not (every := parse_seconds(sweep, "sweep")) >= 10:
        raise BadValueError("--sweep must be 10s or longer")
    given = context.params | {"store": store, "exports": exports, "cameras": cameras}
    given["detector"] = named_detector(detector)  # a run starts in another folder
    select = SelectJob.model_validate(given)
    check_for_boxes(request(**keywords(select, "store", "exports")))
    ingest = watcher = None
    if watch:
        ingest = IngestJob.model_validate(given | {"inbox": watch})
    served = deployments(ingest, select, cron, timedelta(seconds=float(every)))
    if watch:
        watcher = Watcher(Watch(watch, store, exports, webhook, queue))
        opened = framesift.Store(store, create=True)
        check_run(
            opened, None, None, sources=watch, fps=fps, embedder=embedder, cameras=cameras, files=[]
        )
    elif webhook or queue:
        raise BadValueError("--webhook and --queue need an inbox to --watch")
    framesift.open_store(store)
    name = deployment_name(store)

    def ready(ui: str) -> None:
        names = [f"{deployment.flow.name}/{name}" for deployment in served]
        lines = [f"Prefect's UI: {ui}", f"Selecting at {cron}. Ctrl-C stops."]
        fields = {"ui": ui, "store": store, "watch": watch, "deployments": names}
        printing.show(json, fields, [f"Watching {watch}", *lines] if watch else lines)

    _show_warnings()
    serve(name, served, watcher, port, scheduler, workers, ready)


@app.command()
def watch(
    inbox: Annotated[str, Argument(metavar="URL", help=INBOX)],
    exports: Annotated[
        str | None, Option(metavar="URL", help="Passed over, if it lies in the inbox.")
    ] = None,
    webhook: Webhook = None,
    queue: Queue = None,
    store: options.Store = options.DEFAULT_STORE,
    json: options.Json = False,
) -> None:
    """Only emit events, for the deployments of a work pool at PREFECT_API_URL."""
    from framesift.flows.server import require_server
    from framesift.flows.watcher import Watch, Watcher
    from framesift.storage.files import plain_url

    inbox, store = plain_url(inbox), plain_url(store)
    require_server()
    _show_warnings()
    Watcher(Watch(inbox, store, exports, webhook, queue)).start()
    with suppress(KeyboardInterrupt):
        printing.show(json, {"watch": inbox}, [f"Watching {inbox}. Ctrl-C stops."])
        signal.pause()


def _show_warnings() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.getLogger("framesift").addHandler(handler)
