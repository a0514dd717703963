"""Emit an event when closed files appear in an inbox."""

import logging
import time
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass
from threading import Event, Thread

from framesift.api.inbox import list_inbox
from framesift.flows import notifications
from framesift.flows.events import FILES_ARRIVED, emit

POLL_SECONDS = 3
REST = 10  # times as long as a listing took, so that a large inbox is not listed without a break
LONGEST_PAUSE = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Watch:
    inbox: str
    store: str
    exports: str | None = None
    webhook: str | None = None  # with either of these, the inbox is not polled
    queue: str | None = None


class Watcher:
    def __init__(self, watch: Watch) -> None:
        """Take note of what is there already, and fail if the inbox cannot be watched."""
        self._watch, self._rung = watch, Event()
        self._listeners = [
            listen(place, self._rung)
            for listen, place in (
                (notifications.webhook, watch.webhook),
                (notifications.queue, watch.queue),
            )
            if place
        ]
        self._seen = self._list()

    def start(self) -> None:
        for step in (self._look, *self._listeners):
            Thread(target=copy_context().run, args=(_repeat, step), daemon=True).start()

    def _look(self) -> None:
        if self._listeners:
            self._rung.wait()
        self._rung.clear()
        began = time.monotonic()
        try:
            files = self._list()
            took = time.monotonic() - began
            if new := files - self._seen:
                emit(FILES_ARRIVED, self._watch.store, files=len(new))
        except Exception:
            self._rung.set()
            raise
        self._seen = files
        time.sleep(max(POLL_SECONDS, took if self._listeners else REST * took))

    def _list(self) -> set[object]:
        arrivals = list_inbox(self._watch.inbox, [self._watch.store, self._watch.exports])
        return {*arrivals.sources, *arrivals.labels}


def _repeat(step: Callable[[], None]) -> None:
    pause = POLL_SECONDS
    while True:
        try:
            step()
            pause = POLL_SECONDS
        except Exception as error:  # of a disk, S3, SQS or Prefect: the watcher outlasts them all
            log.warning("Watching failed, and goes on in %d s: %s", pause, error)
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE)
