"""Run jobs of many files, and bisect one that crashes its worker to find the file at fault."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from more_itertools import divide, map_reduce

from framesift.execution.workers import Workers
from framesift.storage.records import Location
from framesift.tasks.ingest.discovery import SourceFile

CRASH = "it crashed the process that read it: it is damaged, or needs more memory"


class _OfFile(Protocol):
    @property
    def file(self) -> SourceFile: ...


J = TypeVar("J", bound=_OfFile)
T = TypeVar("T")


def isolating(
    workers: Workers, function: Callable[[list[J]], T], jobs: list[list[J]]
) -> Iterator[T | Location]:
    """Yield each job's result, and a failure for each file that crashes on its own."""
    reported: set[str] = set()
    while jobs:
        suspects: list[list[J]] = []
        for result in workers.completed(function, jobs, crashed=suspects.append):
            if result is not None:
                yield result
        jobs = []
        for job in suspects:
            by_file = list(map_reduce(job, lambda entry: entry.file.url).values())
            if len(by_file) > 1:
                jobs += [[entry for some in half for entry in some] for half in divide(2, by_file)]
            elif (file := job[0].file).url not in reported:
                reported.add(file.url)
                yield Location(file.url, file.stamp, failure=CRASH)
