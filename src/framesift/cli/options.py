"""The arguments and options that several commands share."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, BadParameter, Option

DEFAULT_STORE = "./framesift-store"


class Format(StrEnum):
    FOLDER = "folder"


def _budget(text: str) -> int:
    if not str(text).strip().isdecimal() or int(text) < 1:
        raise BadParameter(f"{text!r} is not a number of frames: give one such as 50")
    return int(text)


Sources = Annotated[
    list[str], Argument(metavar="SOURCE...", help="Video files, folders or s3:// prefixes.")
]
Store = Annotated[
    str, Option(envvar="FRAMESIFT_STORE", metavar="URL", help="A folder or an s3:// URL.")
]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
Budget = Annotated[int, Option(parser=_budget, metavar="N", help="How many frames to pick.")]
Strategy = Annotated[
    str, Option(metavar="NAME", help="auto, rd-dpp, rd-dpp-diversity, dpp or random.")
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
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Use the Dask cluster at this address.")
]
Workers = Annotated[
    int | None, Option(min=1, metavar="N", help="Local workers.", show_default="one a core")
]
Report = Annotated[
    str | None, Option(metavar="FILE", help="Where to write it.", show_default="in the store")
]
