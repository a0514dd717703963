"""Read a detector that transformers saved, from a folder or the hub, without printing."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import RepositoryNotFoundError
from huggingface_hub.utils.tqdm import disable_progress_bars
from transformers import (
    CONFIG_MAPPING,
    MODEL_FOR_OBJECT_DETECTION_MAPPING,
    AutoImageProcessor,
    AutoModelForObjectDetection,
)
from transformers.utils.logging import set_tqdm_hook

from framesift.errors import BadValueError, FramesiftError, ServiceError
from framesift.models.detectors.detections import first_line

CONFIG = "config.json"
PROCESSORS = "preprocessor_config.json", "processor_config.json"
WEIGHTS = "model*.safetensors", "pytorch_model*.bin"  # in order of preference


def read_checkpoint(name: str) -> tuple[Any, Any]:
    """Return a detector's network in float32, and its image processor."""
    with _quiet(), torch.random.fork_rng([]):
        folder = Path(name) if Path(name).is_dir() else _cached(name) or _downloaded(name)
        _check_kind(name, folder)
        if not _has_any(folder, PROCESSORS):
            raise BadValueError(
                f"the detector {name} has no {PROCESSORS[0]}: save its image processor beside it"
            )
        local: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        try:
            processor = AutoImageProcessor.from_pretrained(folder, **local)
            network, report = AutoModelForObjectDetection.from_pretrained(
                folder, dtype=torch.float32, output_loading_info=True, **local
            )
        except Exception as error:  # transformers, timm and safetensors share no base
            raise BadValueError(
                f"the detector {name} could not be loaded ({first_line(error)}): "
                "save or download it again"
            ) from error
    # transformers fills in what is missing at random.
    if missing := [key for key in report["missing_keys"] if "num_batches_tracked" not in key]:
        raise BadValueError(
            f"the detector {name} has no weights for {min(missing)}: save the whole trained model"
        )
    return network.eval().requires_grad_(False), processor


def _has_any(folder: Path, patterns: tuple[str, ...]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _cached(name: str) -> Path | None:
    """Return the folder of a complete download, so that the hub is not asked for a newer one."""
    if not isinstance(config := try_to_load_from_cache(name, CONFIG), str):
        return None
    folder = Path(config).parent
    return folder if _has_any(folder, PROCESSORS) and _has_any(folder, WEIGHTS) else None


def _downloaded(name: str) -> Path:
    try:
        # The kind is checked first, since a model of another kind may weigh many gigabytes.
        _check_kind(name, Path(hf_hub_download(name, CONFIG)).parent)
        for weights in WEIGHTS:
            folder = Path(snapshot_download(name, allow_patterns=["*.json", weights]))
            if _has_any(folder, WEIGHTS):
                break
    except FramesiftError:
        raise
    except RepositoryNotFoundError as error:
        raise BadValueError(
            f"there is no detector {name} on the hub, or it is private: check its name or path"
        ) from error
    except Exception as error:  # the hub's client and its transport share no base
        cause = error.__cause__ if isinstance(error.__cause__, Exception) else error
        raise ServiceError(
            f"the detector {name} could not be downloaded ({first_line(cause)}): "
            "check its name and the connection, or give the folder of a saved model"
        ) from error
    return folder


def _check_kind(name: str, folder: Path) -> None:
    try:
        kind = str(json.loads((folder / CONFIG).read_bytes())["model_type"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BadValueError(
            f"the detector {name} has no {CONFIG} with a model_type: save it with transformers"
        ) from error
    if kind not in CONFIG_MAPPING or CONFIG_MAPPING[kind] not in MODEL_FOR_OBJECT_DETECTION_MAPPING:
        raise BadValueError(
            f"{name} is a model of the type {kind!r}, which is not among transformers' own "
            "object detectors: use detr, another such detector, or a .onnx file"
        )


@contextmanager
def _quiet() -> Iterator[None]:
    """Hold back logs and progress bars, and then put their settings back."""
    with ExitStack() as stack:
        stack.enter_context(disable_progress_bars())
        hook = set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
        stack.callback(set_tqdm_hook, hook)
        for logger in map(logging.getLogger, ("transformers", "huggingface_hub")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield
