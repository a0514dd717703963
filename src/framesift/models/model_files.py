"""A model of classes as a file that works with no store: safetensors from training, or ONNX."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open

from framesift.errors import BadValueError
from framesift.models.head import Head

if TYPE_CHECKING:
    from framesift.models.embedder import Embedder

Crop = tuple[float, float, float, float]
WHOLE_FRAME, VARIES = (0.0, 0.0, 1.0, 1.0), "varies"


@dataclass(frozen=True)
class Notes:
    """What a model's file says of itself."""

    classes: list[str]  # of its outputs; classes that were merged since share a name
    network: str = ""  # timm's name
    weights: str = ""  # their digest, as it was pretrained
    crop: Crop | str | None = None  # of the frames that it learned from, or VARIES

    def metadata(self) -> dict[str, str]:
        texts = {"classes": json.dumps(self.classes), "crop": json.dumps(self.crop)}
        return texts | {"timm": self.network, "weights": self.weights}

    @classmethod
    def of(cls, metadata: Mapping[str, str]) -> "Notes":
        crop = json.loads(metadata.get("crop", "null"))
        return cls(
            classes=json.loads(metadata["classes"]),
            network=metadata.get("timm", ""),
            weights=metadata.get("weights", ""),
            crop=tuple(crop) if isinstance(crop, list) else crop,
        )


@dataclass(frozen=True)
class FrameModel:
    """`run` takes frames × side × side × RGB, and gives probabilities and which are unfamiliar."""

    side: int
    batch: int
    run: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def notes_of(path: str) -> Notes:
    """Refuse a file that is no model of classes."""
    try:
        if _is_onnx(path):
            return Notes.of(_session(path, 1).get_modelmeta().custom_metadata_map)
        with safe_open(path, "np") as file:
            notes = Notes.of(file.metadata() or {})
    except FileNotFoundError:
        raise BadValueError(f"`model=` {path}: there is no such file") from None
    except (SafetensorError, OSError, KeyError, ValueError):
        raise _no_model(path) from None
    if not notes.network:
        raise BadValueError(
            f"`model=` {path} names no network, so it is of boxes, of ready-made features or of "
            "an earlier framesift: use its store, and for video `export_model()` there"
        )
    return notes


def embedder_of(notes: Notes) -> "Embedder":
    from framesift.models.embedder import load_embedder

    if (embedder := load_embedder(notes.network)).weights != notes.weights:
        raise BadValueError(f"{notes.network} has other weights than the model was trained on")
    return embedder


def read_head(path: str) -> Head | None:
    """Return None for the file of a fine-tuned network."""
    with safe_open(path, "np") as file:
        keys = file.keys()
        return Head(**{key: file.get_tensor(key) for key in keys}) if "centre" in keys else None


def load_model(path: str, notes: Notes, threads: int | None) -> FrameModel:
    if _is_onnx(path):
        return _of_onnx(path, threads)
    from framesift.models.devices import use_threads
    from framesift.models.finetuning import BATCH, Classifier

    use_threads(threads)
    if head := read_head(path):
        embedder = embedder_of(notes)
        return FrameModel(embedder.side, embedder.batch, lambda at: head.judged(embedder(at)))
    tuned = Classifier(notes.network, len(notes.classes))
    tuned.restore(Path(path).read_bytes())
    return FrameModel(
        tuned.side, BATCH, lambda at: (tuned.probabilities(at), np.zeros(len(at), bool))
    )


def _of_onnx(path: str, threads: int | None) -> FrameModel:
    session = _session(path, threads or 0)
    # The squares are cropped already.
    fixed = {
        at.name: np.array(WHOLE_FRAME, np.float32) for at in session.get_overridable_initializers()
    }

    def run(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return tuple(session.run(["probabilities", "unfamiliar"], {"pixels": squares, **fixed}))

    return FrameModel(int(session.get_modelmeta().custom_metadata_map["side"]), 8, run)


def _is_onnx(path: str) -> bool:
    return path.lower().endswith(".onnx")


def _session(path: str, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    data = Path(path).read_bytes()
    try:
        return onnxruntime.InferenceSession(data, options, ["CPUExecutionProvider"])
    except Exception:  # onnxruntime's errors share no base
        raise _no_model(path) from None


def _no_model(path: str) -> BadValueError:
    return BadValueError(
        f"`model=` {path} is no model of framesift's: use a file of `train()` or `export_model()`"
    )
