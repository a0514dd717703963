"""Detector names. Kept apart from the networks, so that checking a name does not import torch."""

import re
from pathlib import Path

from framesift.errors import BadValueError

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
SHORT_NAMES = {"detr": DEFAULT_DETECTOR}

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_CHOICES = "use detr, a hub name, the folder of a model that transformers saved, or a .onnx file"


def is_onnx(name: str) -> bool:
    return name.lower().endswith(".onnx")


def detector_name(asked: str) -> str:
    """Return the hub name of a detector, or the absolute path of its folder or ONNX file."""
    if asked.lower() in SHORT_NAMES:
        return SHORT_NAMES[asked.lower()]
    path = Path(asked).expanduser()
    if is_onnx(asked):
        if not path.is_file():
            raise BadValueError(f"there is no detector file {asked}: check its path")
        return str(path.resolve())
    if path.suffix.lower() in (".pt", ".pth"):
        raise BadValueError(
            f"the detector {asked} is a PyTorch checkpoint: export it as a .onnx file, and use that"
        )
    if asked and (path / "config.json").is_file():
        return str(path.resolve())
    if asked and path.is_dir():
        raise BadValueError(f"the folder {asked} has no config.json: {_CHOICES}")
    if path.exists() or not _HUB_NAME.fullmatch(asked):
        raise BadValueError(f"there is no detector {asked!r}: {_CHOICES}")
    return asked
