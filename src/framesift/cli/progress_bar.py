"""Show the tasks' progress on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from framesift.execution.progress import listener


@contextmanager
def progress_bar() -> Iterator[None]:
    """A bar on a terminal. Elsewhere nothing, so that a log holds only results and errors."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), *Progress.get_default_columns()[:3], TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:

        def show(stage: str, done: int, total: int | None) -> None:
            if not done:
                for earlier in bar.task_ids:
                    bar.remove_task(earlier)
                bar.add_task(stage, total=total)
            bar.update(bar.task_ids[0], completed=done)

        token = listener.set(show)
        try:
            yield
        finally:
            listener.reset(token)
