"""The arguments and options that several commands share."""

import os
from typing import Annotated, Any

from typer import Argument, Context, Option

from framesift.cli.printing import typed_store

DEFAULT_STORE = "./framesift-store"


def noted(store: str) -> str:
    """Remember the store, for the command that is named as the next."""
    typed_store.set("" if store == os.environ.get("FRAMESIFT_STORE", DEFAULT_STORE) else store)
    return store


Sources = Annotated[
    list[str],
    Argument(metavar="SOURCE...", help="Videos, images, folders, s3:// prefixes or feature files."),
]
Store = Annotated[
    str,
    Option(
        envvar="FRAMESIFT_STORE", metavar="URL", help="A folder or an s3:// URL.", callback=noted
    ),
]
Target = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="What the labels are for: classes, boxes, or a name of your own.",
        show_default="the only one with labels, or the last round's",
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
Budget = Annotated[
    str,
    Option(
        metavar="N|SIZE",
        help="A count (50), a share (1%), a size (200MB), boxes (500boxes), or distinct: "
        "one of each group of near-copies.",
    ),
]
Strategy = Annotated[
    str,
    Option(
        metavar="NAME",
        help="auto, rd-dpp, rd-dpp-diversity, rate-gain, dpp, k-center, entropy, margin, "
        "stream or random.",
    ),
]
PerSource = Annotated[int | None, Option(min=1, metavar="N", help="At most N from one video.")]
PerCamera = Annotated[int | None, Option(min=1, metavar="N", help="At most N from one camera.")]
MinGap = Annotated[
    str | None, Option(metavar="SECONDS", help="The least time between two picks of one video.")
]
Since = Annotated[
    str | None, Option(metavar="WHEN", help="Only frames from then on: 2026-05-31, or 24h.")
]
Patterns = Annotated[
    list[str] | None,
    Option("--source", metavar="PATTERN", help="Only paths with this folder, name or glob."),
]
Priority = Annotated[
    str | None, Option(metavar="FILE", help="A CSV of your own scores: higher is picked sooner.")
]
Favour = Annotated[
    str | None, Option(metavar="CLASS,...", help="Lean toward these classes of boxes.")
]
KeepJunk = Annotated[
    bool, Option("--keep-junk", help="Also offer black, blank, snowy, blurred and torn frames.")
]
Detector = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE",
        help="detr, another model that transformers loads, or your own YOLO as a .onnx file.",
        show_default="the store's last, or detr",
    ),
]
Predictions = Annotated[
    str | None, Option(metavar="PATH", help="Your own detector's boxes instead: YOLO, COCO or CSV.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same picks.")]
Fps = Annotated[float, Option(metavar="F", help="Frames a second to consider.")]
Embedder = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="resnet18, mobilenet, dinov2, a timm name, or the folder of your own model.",
        show_default="the store's, or resnet18",
    ),
]
Camera = Annotated[
    str | None, Option(metavar="NAME", help="The sources' camera.", show_default="their folder")
]
TimeFromName = Annotated[
    str | None, Option(metavar="PATTERN", help="Read the start from the name: %Y%m%d_%H%M%S.")
]
Crop = Annotated[
    str | None,
    Option(metavar="L,T,W,H", help="Look only here: shares of the frame, pixels, or none."),
]
SourceFps = Annotated[
    float | None, Option(metavar="F", help="The frame rate of raw streams with no timestamps.")
]
Cameras = Annotated[
    str | None,
    Option(envvar="FRAMESIFT_CAMERAS", metavar="FILE", help="A TOML file of settings per camera."),
]
FolderLabels = Annotated[
    bool, Option("--folder-labels", help="Label each source with the name of its folder.")
]
LabelColumn = Annotated[
    str | None,
    Option(metavar="NAME", help="A feature table's column of labels.", show_default="label"),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Use the Dask cluster at this address.")
]
Workers = Annotated[
    int | None, Option(min=1, metavar="N", help="Local workers.", show_default="one a core")
]
Report = Annotated[
    str | None, Option(metavar="FILE", help="Where to write it.", show_default="in the store")
]


def keywords(context: Context, *without: str) -> dict[str, Any]:
    """Return a command's options as keywords of the `Store` method that has its name."""
    own = "store", "json", *without
    return {name: value for name, value in context.params.items() if name not in own}
