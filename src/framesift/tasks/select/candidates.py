"""What a request lets a round pick from: samples or packets, and the limits on them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from framesift.errors import BadValueError
from framesift.selectors.ledger import Ledger
from framesift.selectors.limits import Limits
from framesift.selectors.pool import FanOut, Pool
from framesift.selectors.rejections import look_alikes
from framesift.storage.records import source_id_of
from framesift.storage.snapshot import Snapshot
from framesift.storage.table import SampleTable
from framesift.tasks.select.picks import Pick, find_round
from framesift.tasks.select.request import Request, Scope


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
    table: SampleTable, request: Request, priority: np.ndarray | None, kept: np.ndarray
) -> Candidates:
    """`kept` are rows that this round has picked already."""
    starts = np.ones(len(table), bool)
    if length := request.packet:
        starts[1:] = (np.diff(table.sources) != 0) | (np.diff(table.times // length) != 0)
    firsts, items = np.flatnonzero(starts), starts.cumsum() - 1
    taken, held = table.taken(), table.held_out()
    chosen = items[np.r_[taken[~held[taken]], kept]]  # a test set teaches the model nothing
    # A packet is junk if half of it is.
    is_usable = usable(table, request.scope.keep_junk)
    is_usable = 2 * np.bincount(items, is_usable) > np.bincount(items) if length else is_usable
    eligible = in_scope(table, request.scope)[firsts] & is_usable
    eligible[items[held]] = False
    eligible[chosen] = False

    sources = table.sources[firsts]
    quotas = [(sources, request.per_source)] if request.per_source else []
    if request.per_camera:
        quotas.append((table.cameras()[1][firsts], request.per_camera))
    gap, positions = 0, None
    if request.min_gap and len(table):
        longest = int(table.times.max()) + 1
        gap = min(request.min_gap, longest)
        positions = sources * (2.0 * longest) + table.times[firsts]  # sources lie far apart
    if priority is not None:
        priority = np.maximum.reduceat(priority, firsts)
    if request.joins:
        kept = np.r_[table.picked(find_round(table.snapshot, request.joins)), kept]
    limits = Limits(
        eligible,
        priority,
        quotas=quotas,
        positions=positions,
        min_gap=gap,
        counted=items[kept].tolist(),
    )
    return Candidates(firsts, items, chosen, limits)


def still_open(snapshot: Snapshot, target: str, request: Request, picks: list[Pick]) -> list[Pick]:
    """Return the picks that no round, test set or label of a newer snapshot conflicts with."""
    table = SampleTable(snapshot, target, {source_id_of(p.id) for p in picks}, by_name=False)
    anywhere = replace(request, scope=Scope(keep_junk=True))
    now = candidates_for(table, anywhere, None, np.empty(0, np.int64))
    is_open = Ledger(0, now.chosen, now.limits.checked(len(now.firsts))).open
    rows = table.locate(pick.id for pick in picks)
    return [p for p, row in zip(picks, rows, strict=True) if row >= 0 and is_open[now.items[row]]]


def narrowed(table: SampleTable, scope: Scope) -> np.ndarray:
    """Return whether each sample is in a scope, usable, and not set aside for testing."""
    return in_scope(table, scope) & usable(table, scope.keep_junk) & ~table.held_out()


def usable(table: SampleTable, keep_junk: bool) -> np.ndarray:
    """Return whether each sample is no junk, and was not rejected."""
    is_usable = np.ones(len(table), bool) if keep_junk else table.junk <= 0
    is_usable[table.rejected(table.snapshot.selections)] = False
    return is_usable


def junk_left_out(table: SampleTable, scope: Scope) -> int:
    return 0 if scope.keep_junk else int((in_scope(table, scope) & (table.junk > 0)).sum())


def unlike_rejected(table: SampleTable, fan_out: FanOut) -> np.ndarray:
    """Return whether each sample is unlike the picks that were rejected for the table's target."""
    if not len(rejected := table.rejected(table.rounds)):
        return np.ones(len(table), bool)
    return ~look_alikes(Pool.of(table.features, fan_out), rejected, table.taken())


def in_scope(table: SampleTable, scope: Scope) -> np.ndarray:
    wanted = table.mask_of(scope.only)
    if patterns := scope.patterns:
        names = zip(table.source_ids, table.source_names, strict=True)
        fitting = {source for source, name in names if fits(name, patterns)}
        if not fitting:
            raise BadValueError(f"no source fits `source=` {' or '.join(patterns)}")
        wanted &= table.mask_of(fitting)
    if scope.since:
        wanted &= table.moments() >= scope.since.timestamp()
    return wanted


def fits(name: str, patterns: Collection[str]) -> bool:
    """Whether a pattern is, or matches as a glob, some whole parts of the path."""
    path = f"/{name.strip('/')}/".casefold()
    parts = [f"/{pattern.removeprefix('./').strip('/')}/".casefold() for pattern in patterns]
    return any(part in path or fnmatchcase(path, f"*{part}*") for part in parts)
