"""Copies of the journal in a few large files, so that opening a store takes few requests.

A run holds the records of consecutive commits. A new run takes in those before it that are not
much larger, so a record is copied a few times in all. A run that is lost costs only time.
"""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

import msgspec

from framesift.errors import DamageError
from framesift.storage.commits import RESTORE, commit_name, read_commit, read_json
from framesift.storage.files import Folder
from framesift.storage.records import Record, Segment

INDEX = "index"
RUN = re.compile(rf"{INDEX}/(\d+)-(\d+)\.json")
FULL_BYTES = 16 * 2**20  # a run of this size is never copied again
GROWTH = 2


@dataclass(frozen=True)
class _Run:
    first: int  # commits, as in a range
    stop: int
    size: int = 0

    @property
    def name(self) -> str:
        return f"{INDEX}/{self.first:010d}-{self.stop:010d}.json"


def indexed_records(folder: Folder) -> Iterator[tuple[list[Record], int]]:
    """Yield each run's records, and the number of the commit after it."""
    for run in _chain(_listed(folder)):
        yield _records(folder, run), run.stop


def extend_index(folder: Folder, stop: int, retired: Container[str]) -> None:
    """Make the index reach a commit, and delete the runs that it no longer needs."""
    runs = _listed(folder)
    chain = _chain(runs)
    while (first := chain[-1].stop if chain else 0) < stop:
        records: list[Record] = []
        end, size = first, 0
        while end < stop and size < FULL_BYTES:
            more = _committed(folder, end)
            records += more
            end, size = end + 1, size + len(msgspec.json.encode(more))
        while chain and chain[-1].size < min(FULL_BYTES, GROWTH * size):
            earlier = chain.pop()
            records[:0] = _records(folder, earlier)
            first, size = earlier.first, size + earlier.size
        # A retired segment can be left out, since every reader goes on to the commit that says so.
        data = msgspec.json.encode(
            [r for r in records if not (isinstance(r, Segment) and r.name in retired)]
        )
        chain.append(_Run(first, end, len(data)))
        folder.write(chain[-1].name, data)
        runs.append(chain[-1])
    folder.remove_all(run.name for run in set(runs) - set(chain))


def delete_index(folder: Folder) -> None:
    folder.remove_all(run.name for run in _listed(folder))


def _listed(folder: Folder) -> list[_Run]:
    found = ((RUN.fullmatch(entry.name), entry.size) for entry in folder.entries(INDEX))
    return [_Run(int(match[1]), int(match[2]), size) for match, size in found if match]


def _chain(runs: list[_Run]) -> list[_Run]:
    """Return the longest run from the first commit on, the longest from its end, and so on."""
    longest = {run.first: run for run in sorted(runs, key=lambda run: run.stop)}
    chain: list[_Run] = []
    while run := longest.pop(chain[-1].stop if chain else 0, None):
        chain.append(run)
    return chain


def _records(folder: Folder, run: _Run) -> list[Record]:
    """A writer may have taken the run into a longer one since it was listed."""
    records = read_json(folder, run.name, list[Record], "delete it")
    if records is None:
        return [r for number in range(run.first, run.stop) for r in _committed(folder, number)]
    return records


def _committed(folder: Folder, number: int) -> list[Record]:
    if commit := read_commit(folder, number):
        return commit.records
    raise DamageError(f"{folder.url_of(commit_name(number))} is gone", RESTORE)
