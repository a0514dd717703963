"""The options of an ingest that describe its sources."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Setup:
    """The first four hold for every source named, and win over the file of `cameras`."""

    camera: str | None = None
    time_from_name: str | None = None  # "%Y%m%d_%H%M%S"
    crop: str | None = None  # "left,top,width,height", or "none"
    source_fps: float | None = None  # of streams that have no timestamps
    cameras: str | None = None  # a TOML file
    folder_labels: bool = False
    label_column: str | None = None
