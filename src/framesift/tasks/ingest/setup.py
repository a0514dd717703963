"""What a user says about sources, in the user's words."""

from dataclasses import dataclass, replace

from framesift.storage.files import plain_url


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

    def absolute(self) -> "Setup":
        """Return what means the same in a process with another working folder."""
        return replace(self, cameras=self.cameras and plain_url(self.cameras))
