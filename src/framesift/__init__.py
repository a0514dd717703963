"""Pick the few frames of traffic video that are worth labelling or sending."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from framesift.api.store import Store, open_store
    from framesift.errors import FramesiftError
    from framesift.selectors.api import select, select_packets
    from framesift.selectors.coding_rate import candidate_scores, coding_rate
    from framesift.selectors.limits import Limits
    from framesift.selectors.stream_sampler import StreamSampler

__all__ = [
    "FramesiftError",
    "Limits",
    "Store",
    "StreamSampler",
    "candidate_scores",
    "coding_rate",
    "open_store",
    "select",
    "select_packets",
]

# Each name loads on first use, so that no command pays for a library that it does not need.
_HOMES = {
    "FramesiftError": "errors",
    "Limits": "selectors.limits",
    "Store": "api.store",
    "StreamSampler": "selectors.stream_sampler",
    "candidate_scores": "selectors.coding_rate",
    "coding_rate": "selectors.coding_rate",
    "open_store": "api.store",
    "select": "selectors.api",
    "select_packets": "selectors.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'framesift' has no attribute {name!r}")
    return getattr(import_module(f"framesift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
