"""Load a network in the background. Importing torch takes a second or more of one core."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from framesift.models.embedder import Embedder


def start_loading(name: str, threads: int | None) -> "Future[Embedder]":
    thread = ThreadPoolExecutor(1)
    loading = thread.submit(_load, name, threads)
    thread.shutdown(wait=False)
    return loading


def _load(name: str, threads: int | None) -> "Embedder":
    from framesift.models.embedder import load_embedder

    return load_embedder(name, threads)
