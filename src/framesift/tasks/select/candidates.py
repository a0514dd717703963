"""What a request lets a round pick from: samples or packets, and the limits on them."""

from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from framesift.api.quantities import parse_moment, parse_seconds
from framesift.errors import BadValueError
from framesift.selectors.limits import Limits
from framesift.storage.records import MICROSECONDS
from framesift.storage.table import SampleTable
from framesift.tasks.select.request import Request


@dataclass(frozen=True)
class Candidates:
    """An item is a sample, or a packet where the request asks for packets."""

    firsts: np.ndarray  # each item's first row in the table
    items: np.ndarray  # each row's item
    chosen: np.ndarray  # items
    limits: Limits

    def totals(self, per_sample: np.ndarray) -> np.ndarray:
        return np.bincount(self.items, per_sample)


def candidates_for(
    table: SampleTable, request: Request, only: Collection[str] | None, priority: np.ndarray | None
) -> Candidates:
    starts = np.ones(len(table), bool)
    if length := request.packet_length:
        starts[1:] = (np.diff(table.sources) != 0) | (np.diff(table.times // length) != 0)
    firsts, items = np.flatnonzero(starts), starts.cumsum() - 1
    taken, held = table.taken(), table.held_out()
    chosen = items[taken[~held[taken]]]  # a test set teaches the model nothing
    eligible = narrowed(table, only, request.patterns, request.since)[firsts]
    eligible[items[held]] = False
    eligible[chosen] = False

    sources = table.sources[firsts]
    quotas = [(sources, request.per_source)] if request.per_source else []
    if request.per_camera:
        quotas.append((table.cameras()[1][firsts], request.per_camera))
    gap, positions = 0, None
    if request.min_gap and len(table):
        longest = int(table.times.max()) + 1
        gap = min(int(parse_seconds(request.min_gap, "--min-gap") * MICROSECONDS), longest)
        positions = sources * (2.0 * longest) + table.times[firsts]  # sources lie far apart
    if priority is not None:
        priority = np.maximum.reduceat(priority, firsts)
    limits = Limits(eligible, priority, quotas=quotas, positions=positions, min_gap=gap)
    return Candidates(firsts, items, chosen, limits)


def narrowed(
    table: SampleTable,
    only: Collection[str] | None,
    patterns: Collection[str] = (),
    since: str | None = None,
) -> np.ndarray:
    """Return whether each sample is of these sources and times, and not set aside for testing."""
    wanted = table.mask_of(only) & ~table.held_out()
    if patterns:
        names = zip(table.source_ids, table.source_names, strict=True)
        fitting = {source for source, name in names if _fits(name, patterns)}
        if not fitting:
            raise BadValueError(f"no source fits --source {' or '.join(patterns)}")
        wanted &= table.mask_of(fitting)
    if since:
        wanted &= table.moments() >= parse_moment(since, "--since").timestamp()
    return wanted


def _fits(name: str, patterns: Collection[str]) -> bool:
    """Whether a pattern is, or matches as a glob, some whole parts of the path."""
    path = f"/{name.strip('/')}/".casefold()
    parts = [f"/{pattern.removeprefix('./').strip('/')}/".casefold() for pattern in patterns]
    return any(part in path or fnmatchcase(path, f"*{part}*") for part in parts)
