"""Load a detector by its name. Each kind imports its own runtime, and only when it is used."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from threading import Lock

from framesift.models.detectors.detections import Detector
from framesift.models.detectors.names import is_onnx

# The first kind whose test a name passes loads it.
KINDS: dict[str, Callable[[str], bool]] = {
    "yolo:YoloDetector": is_onnx,
    "pretrained:PretrainedDetector": lambda _: True,
}

_loading = Lock()


def load_detector(name: str, threads: int | None = None) -> Detector:
    """Return this process's one copy of a detector. `threads` limits the calling thread alone."""
    from framesift.models.devices import use_threads

    use_threads(threads)
    with _loading:
        return _cached(name, _version(Path(name)))


@lru_cache(maxsize=1)
def _cached(name: str, version: object) -> Detector:
    kind = next(kind for kind, loads in KINDS.items() if loads(name))
    return resolve_name(f"{__package__}.{kind}")(name)


def _version(path: Path) -> tuple[tuple[int, int], ...]:
    """Return what changes when a detector is trained again and saved over its old files."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return tuple((file.stat().st_mtime_ns, file.stat().st_size) for file in files if file.is_file())
