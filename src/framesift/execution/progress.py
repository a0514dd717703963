"""Report progress to the current listener. With no listener, this does nothing."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[str, int, int | None], None]  # the stage, steps done, steps in all

listener: ContextVar[Listener] = ContextVar("listener", default=lambda *_: None)


def announce(stage: str) -> None:
    listener.get()(stage, 0, None)


def track(steps: Iterable[T], stage: str, total: int) -> Iterator[T]:
    listener.get()(stage, 0, total)
    for done, step in enumerate(steps, 1):
        yield step
        listener.get()(stage, done, total)
