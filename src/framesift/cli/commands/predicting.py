"""Using a model, in the store and outside it."""

from json import loads
from shlex import quote
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

import framesift
from framesift.cli import options, printing
from framesift.cli.progress_bar import progress_bar
from framesift.errors import Failure, counted

app = Typer()


@app.command()
def predict(
    context: Context,
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[SOURCE...]", help="New video or images.", show_default="the store's"),
    ] = None,
    model: Annotated[
        str | None,
        Option(metavar="FILE", help="A file of train or export-model.", show_default="the store's"),
    ] = None,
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
    since: options.Since = None,
    source: options.Patterns = None,
    fps: Annotated[
        float | None, Option(metavar="F", help="Frames a second of new video.", show_default="1")
    ] = None,
    camera: options.Camera = None,
    time_from_name: options.TimeFromName = None,
    crop: options.Crop = None,
    source_fps: options.SourceFps = None,
    cameras: options.Cameras = None,
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> int:
    """Write the model's class and confidence for each frame, or its boxes."""
    to = to or "predictions" + {"coco": ".json", "yolo": ""}.get(format or "", ".csv")
    keywords = options.keywords(context, "to", *([] if sources else ["cameras"]))  # it may be set
    with progress_bar():
        table = framesift.Store(store).predict(to=to, **keywords)
    notes = {key.decode(): value.decode() for key, value in table.schema.metadata.items()}
    file, classes = notes["file"], _tally(table["prediction"])
    fields: dict[str, Any] = {"file": file, "samples": len(table), "classes": classes}
    fields["model"] = used = notes["model"] if model else int(notes["model"])
    tally = ", ".join(f"{name} {count:,}" for name, count in classes.items())
    lines = [f"Wrote {counted(len(table), 'prediction')} of model {used} to {file}: {tally}."]
    following = printing.command("select --budget 50", target)
    if "frames" in notes:
        left = int(notes["undetected"])
        fields |= {"samples": int(notes["frames"]), "boxes": len(table), "undetected": left}
        if left:
            lines.append(f"Left out {counted(left, 'frame')} with no objects yet.")
            following = printing.command("detect")
    else:
        marked, junk = _tally(table["unfamiliar"]).get(True, 0), _tally(table["junk"].drop_null())
        fields |= {"unfamiliar": marked, "junk": junk}
        if marked or junk:
            lines.append(
                f"Do not trust those that are marked: {marked:,} unlike anything labelled, "
                f"{sum(junk.values()):,} junk."
            )
    if sources:
        following = (
            printing.command(f"ingest {' '.join(map(quote, sources))}") + "  (to label some)"
        )
    fields["failed"] = failed = [Failure(**at) for at in loads(notes.get("failed", "[]"))]
    printing.show(json, fields, [*lines, f"Next: {following}"])
    return printing.failures(failed)


@app.command()
def export_model(
    to: Annotated[str, Option(metavar="FILE.onnx", help="A path or an s3:// URL.")],
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    json: options.Json = False,
) -> None:
    """Write the model as one ONNX file, from a frame's pixels to its class."""
    result = framesift.Store(store).export_model(to, target=target)
    size, classes = result.bytes / 1e6, ", ".join(result.classes)
    lines = [f"Wrote model {result.model}, {size:,.1f} MB, to {result.file}: {classes}."]
    if isinstance(result.crop, str):
        lines.append("It learned from several crops, so crop each frame as its camera's were.")
    lines.append(f"Next: framesift predict NEW_VIDEO --model {quote(result.file)}")
    printing.show(json, result, lines)


def _tally(column: Any) -> dict[Any, int]:
    return dict(sorted((at["values"], at["counts"]) for at in column.value_counts().to_pylist()))
