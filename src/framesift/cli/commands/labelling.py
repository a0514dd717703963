"""The round trip through a labelling tool."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from framesift.cli import options, printing
from framesift.cli.options import DEFAULT_STORE
from framesift.cli.printing import counted
from framesift.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from framesift.tasks.export import Exported
    from framesift.tasks.labels import Labelled

app = Typer()


class Format(StrEnum):
    FOLDER = "folder"


@app.command()
def export(
    to: Annotated[str, Option(metavar="DIR", help="A folder or an s3:// URL.")],
    selection: Annotated[
        str | None, Argument(help="Such as round-2.", show_default="the latest")
    ] = None,
    format: Annotated[Format, Option(help="The layout.")] = Format.FOLDER,
    store: options.Store = DEFAULT_STORE,
    json: options.Json = False,
) -> int:
    """Write a selection as stills or clips, with a manifest to label."""
    from framesift.tasks.export import export

    with progress_bar():
        result = export(store, to, selection)
    printing.show(json, asdict(result), exported_lines(result))
    return printing.failures(result.failed)


@app.command()
def label(
    file: Annotated[str, Argument(help="A CSV with the columns label, and id or video.")],
    store: options.Store = DEFAULT_STORE,
    json: options.Json = False,
) -> int:
    """Import labels, by sample id, by video or by time range."""
    from framesift.tasks.labels import import_labels

    result = import_labels(file, store)
    printing.show(json, asdict(result), labelled_lines(result))
    printing.unmatched(result.unmatched, "label")
    return 1 if result.unmatched else 0


def exported_lines(result: Exported) -> Iterator[str]:
    picks = counted(result.exported, "pick")
    yield f"Wrote {picks} of {result.selection}, {result.bytes / 1e6:,.2f} MB, to {result.folder}"
    yield f"Next: fill in the label column of {result.manifest}, and give it to framesift label"


def labelled_lines(result: Labelled) -> Iterator[str]:
    classes = f": {', '.join(result.classes)}" if result.classes else ""
    frames, rows = counted(result.labelled, "frame"), counted(result.rows, "row")
    yield f"Labelled {frames} from {rows}{classes}."
