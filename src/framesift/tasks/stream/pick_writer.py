"""Keep a stream's picks in the store.

Each is committed at once, so the store is all the state there is: a restart recalls the picks
from it, and so neither repeats them nor overspends.
"""

from datetime import UTC, datetime
from fractions import Fraction
from math import floor

import numpy as np
from msgspec.structs import replace

from framesift.errors import StorageError
from framesift.selectors.stream_sampler import REMEMBERED, StreamSampler
from framesift.storage.arrays import write_group
from framesift.storage.journal import Journal
from framesift.storage.records import (
    CLASSES,
    MICROSECONDS,
    MILLISECOND,
    Embedder,
    Location,
    Part,
    Picks,
    Record,
    Segment,
    Selection,
)
from framesift.storage.samples import sample_id
from framesift.storage.snapshot import Snapshot
from framesift.storage.table import SampleTable
from framesift.tasks.ingest.pieces import piece_of
from framesift.tasks.ingest.recipes import embedder_records
from framesift.tasks.ingest.source_frames import still_name
from framesift.tasks.maintain.compaction import tidy
from framesift.tasks.select.picks import recorded_picks
from framesift.tasks.select.request import Rate
from framesift.tasks.select.rounds import LIVE_KEY, Selected, next_round, round_target
from framesift.tasks.stream.feed import Feed
from framesift.tasks.stream.replay import MODE, REASON, STRATEGY


class PickWriter:
    """A stream's picks in the store: one round for a file, and one a day for a live source."""

    def __init__(
        self,
        journal: Journal,
        feed: Feed,
        recipe: Embedder,
        rate: Fraction,
        seed: int,
        target: str | None,
    ) -> None:
        self._journal, self._feed, self._recipe, self._rate = journal, feed, recipe, rate
        self._seed, self._key_prefix = seed, LIVE_KEY + feed.source.id
        self.source, snapshot = feed.source, journal.latest()
        embedder_records(snapshot, recipe)
        self._target = round_target(snapshot, target)
        self._table = table = self._own_table(snapshot)
        rounds = self._rounds(snapshot)
        self._rows = table.rows_with(at for round_ in rounds for at in snapshot.picked[round_.id])
        self._recorded = self._picks(snapshot)
        self._first_round = max(0, len(rounds) - 1)
        self.picked_before = set(map(table.id_of, [*table.taken(), *table.rejected(rounds)]))
        is_live = feed.source.kind == "stream"
        times = table.times[table.rows_between(feed.source.id) if is_live else self._rows]
        self.latest = int(times.max(initial=-MILLISECOND))  # the time of the last pick

    def sampler(self, budget: Rate, steady: bool) -> StreamSampler:
        count, length = budget.count, None
        if budget.per is None:
            first, last = (
                floor(time * self._rate / MICROSECONDS)
                for time in (self.latest, self.source.duration)
            )
            count, length = max(0, count - len(self._rows)), max(0, last - first)
        sampler = StreamSampler(
            self._recipe.dim,
            count,
            seed=self._seed + len(self._rows),
            steady=steady,
            centre=True,
            length=length,
            per=budget.per,
        )
        recent = np.sort(self._rows)[-max(count, REMEMBERED) :]
        sampler.recall(self._table.features[recent], self._table.times[recent] / MICROSECONDS)
        return sampler

    def id_at(self, time: int) -> str:
        return sample_id(self.source.id, time)

    def keep(self, time: int, features: np.ndarray, junk: int, jpeg: bytes) -> str:
        """Save the still first, since the video is gone afterwards. Return the pick's id."""
        source, folder, pick = self.source, self._journal.folder, self.id_at(time)
        folder.write(still_name(pick), jpeg)
        arrays = {
            "features": features,
            "time": np.array([time], np.int64),
            "bytes": np.array([len(jpeg)], np.int32),
            "junk": np.array([junk], np.int8),
        }
        tick = floor(time * self._rate / MICROSECONDS)
        piece = piece_of(source, self._rate, tick, tick + 1)
        segment = Segment(write_group(folder, "segments", arrays), (Part(source.id, piece, 1),))
        now, is_live = datetime.now(UTC), source.kind == "stream"
        key = f"{self._key_prefix} {now:%F}" if is_live else self._key_prefix

        def decide(snapshot: Snapshot) -> list[Record]:
            last = self._rounds(snapshot)[-1:]
            if self._picks(snapshot) != self._recorded:
                raise StorageError(f"another process streams {self._feed.name} into this store")
            records: list[Record] = embedder_records(snapshot, self._recipe)
            if is_live:
                place = Location(self._feed.name, digest=source.digest)
                records += [replace(source, duration=time), place]
            if last and key in last[0].idempotency_keys:
                name = last[0].id
            else:
                name = next_round(snapshot)
                round_ = Selection(
                    id=name,
                    created=now,
                    strategy=STRATEGY,
                    mode=MODE,
                    seed=self._seed,
                    target=self._target,
                    idempotency_keys=(key,),
                )
                records.append(round_)
            return [*records, segment, Picks(name, (pick,), (1.0,), (REASON,))]

        self._journal.commit(decide)
        self.latest, self._recorded = time, self._recorded + 1
        tidy(self._journal)
        return pick

    def result(self, seen: int) -> Selected:
        """Return the picks of the round that was open at the start, and of those since."""
        table = self._own_table(self._journal.latest())
        rounds = self._rounds(table.snapshot)[self._first_round :]
        return Selected(
            selection=rounds[-1].id if rounds else None,
            strategy=STRATEGY,
            target=table.target.name,
            mode=MODE,
            pool=seen,
            samples=[pick for round_ in rounds for pick in recorded_picks(table, round_)],
            unmatched=[],
        )

    def _own_table(self, snapshot: Snapshot) -> SampleTable:
        return SampleTable(snapshot, self._target or CLASSES, {self.source.id})

    def _rounds(self, snapshot: Snapshot) -> list[Selection]:
        return [round_ for round_ in snapshot.standing if self._is_own(round_)]

    def _picks(self, snapshot: Snapshot) -> int:
        """Count the records of picks that any process has made of this source."""
        rounds = filter(self._is_own, snapshot.selections)
        return len(snapshot[Picks].scan([], [round_.id for round_ in rounds]))

    def _is_own(self, round_: Selection) -> bool:
        return any(key.startswith(self._key_prefix) for key in round_.idempotency_keys)
