"""Load a network beside other work. Importing torch takes a second or more of one core."""

import sys
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from framesift.models.embedder import Embedder

# An import holds the GIL, and a decoder wants it back after each packet.
SWITCH_SECONDS = 5e-5

_importing = Lock()


def start_loading(name: str) -> "Future[Embedder]":
    thread = ThreadPoolExecutor(1)
    loading = thread.submit(_load, name)
    thread.shutdown(wait=False)
    return loading


def _load(name: str) -> "Embedder":
    with _importing:
        usual = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_SECONDS)
        try:
            from framesift.models.embedder import load_embedder
        finally:
            sys.setswitchinterval(usual)
    return load_embedder(name)
