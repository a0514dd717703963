"""Load a network beside other work. Importing torch takes a second or more of one core."""

import gc
import os
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from threading import Lock
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from framesift.models.embedder import Embedder

# An import holds the GIL, and a decoder wants it back after each packet.
SWITCH_SECONDS = 1e-4

_importing = Lock()


def start_loading(name: str, threads: int | None) -> "Future[Embedder]":
    thread = ThreadPoolExecutor(1)
    loading = thread.submit(_load, name, threads)
    thread.shutdown(wait=False)
    return loading


def _load(name: str, threads: int | None) -> "Embedder":
    with _importing, nullcontext() if "torch" in sys.modules else _in_haste():
        from framesift.models.embedder import load_embedder
    return load_embedder(name, threads)


@contextmanager
def _in_haste() -> Iterator[None]:
    """torch's objects live for good, and searching them for garbage nearly doubles its cost."""
    # Read once, by the import. Otherwise idle threads spin, on cores that decoders want.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    usual, collects = sys.getswitchinterval(), gc.isenabled()
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if collects:
            gc.enable()
        sys.setswitchinterval(usual)
