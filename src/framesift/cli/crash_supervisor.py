"""Survive a file that crashes its decoder, in a command that works on threads for speed."""

import os
import signal
import sys
from threading import Thread

from framesift.cli.printing import remark
from framesift.execution.workers import use_processes

# SIGKILL is how a process that runs out of memory ends.
CRASHES = signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGKILL
STOPS = signal.SIGINT, signal.SIGTERM


def try_in_a_child() -> None:
    """Return in a child, and end as it does. If it crashes, return again, with worker processes."""
    lifeline, held = os.pipe()
    if not (child := os.fork()):
        os.close(held)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # or else a Ctrl-C would come twice
        Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()
        return
    before = [signal.signal(stop, lambda *_: os.kill(child, signal.SIGTERM)) for stop in STOPS]
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    for stop, handler in zip(STOPS, before, strict=True):
        signal.signal(stop, handler)
    if -status not in CRASHES:
        sys.exit(status if status >= 0 else 128 - status)
    remark("A file crashed the process. Going on with worker processes, to set that file aside.")
    use_processes.set(True)


def _end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(1)
