"""Keep a stream's picks in the store.

Each is committed at once, so the store is all the state there is: a restart recalls the picks
from it, and so neither repeats them nor overspends.
"""

from datetime import UTC, datetime
from fractions import Fraction
from math import floor

import numpy as np
from msgspec.structs import replace

from framesift.api.quantities import Rate
from framesift.errors import StorageError
from framesift.selectors.stream_sampler import REMEMBERED, StreamSampler
from framesift.storage.arrays import write_group
from framesift.storage.catalogue import Catalogue
from framesift.storage.records import (
    MICROSECONDS,
    Embedder,
    Location,
    Part,
    Piece,
    Record,
    Segment,
    Selection,
)
from framesift.storage.store import Store
from framesift.storage.table import MILLISECOND, sample_id
from framesift.tasks.ingest.recipes import binding
from framesift.tasks.maintain.compaction import tidy
from framesift.tasks.select.picks import pick_at
from framesift.tasks.select.selection import Selected, next_round
from framesift.tasks.select.stills import still_name
from framesift.tasks.stream.feed import Feed
from framesift.tasks.stream.replay import MODE, REASON, STRATEGY


class PickWriter:
    """A stream's picks in the store: one round for a file, and one a day for a live source."""

    def __init__(
        self, store: Store, feed: Feed, recipe: Embedder, rate: Fraction, seed: int
    ) -> None:
        self._store, self._feed, self._recipe, self._rate = store, feed, recipe, rate
        self._seed, self._mark = seed, f"stream {feed.source.id}"
        self.source, catalogue = feed.source, store.journal.latest()
        binding(store, catalogue, recipe)
        self._table = table = store.table(only={feed.source.id})
        rounds = self._rounds(catalogue)
        self._rows = table.rows_with(sample for round_ in rounds for sample in round_.samples)
        self._first_round = max(0, len(rounds) - 1)
        self.elsewhere = set(map(table.id_of, table.taken()))
        is_live = feed.source.kind == "stream"
        times = table.times[table.rows_of(feed.source.id) if is_live else self._rows]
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

    def keep(self, time: int, features: np.ndarray, jpeg: bytes) -> str:
        """Save the still first, since the video is gone afterwards. Return the pick's id."""
        source, folder, pick = self.source, self._store.folder, self.id_at(time)
        folder.write(still_name(pick), jpeg)
        arrays = {
            "features": features,
            "time": np.array([time], np.int64),
            "bytes": np.array([len(jpeg)], np.int32),
        }
        tick = floor(time * self._rate / MICROSECONDS)
        piece = Piece(
            source.digest, str(self._rate), tick, tick + 1, source.crop, source.source_fps
        )
        segment = Segment(write_group(folder, "segments", arrays), (Part(source.id, piece, 1),))
        now, is_live = datetime.now(UTC), source.kind == "stream"
        occasion = f"{self._mark} {now:%F}" if is_live else self._mark

        def decide(catalogue: Catalogue) -> list[Record]:
            last = [round_ for round_ in self._rounds(catalogue)[-1:] if round_.samples]
            if last and int(last[0].samples[-1].partition("-")[2]) * MILLISECOND > self.latest:
                raise StorageError(f"another process streams {self._feed.name} into this store")
            name = (
                last[0].id
                if last and occasion in last[0].idempotency_keys
                else next_round(catalogue)
            )
            head = name, now, STRATEGY, MODE, self._seed
            records: list[Record] = binding(self._store, catalogue, self._recipe)
            if is_live:
                place = Location(self._feed.name, digest=source.digest)
                records += [replace(source, duration=time), place]
            picked = Selection(*head, (pick,), (1.0,), (REASON,), idempotency_keys=(occasion,))
            return [*records, segment, picked]

        self._store.journal.commit(decide)
        self.latest = time
        tidy(self._store)
        return pick

    def result(self, seen: int) -> Selected:
        """Return the picks of the round that was open at the start, and of those since."""
        rounds = self._rounds(self._store.journal.latest())[self._first_round :]
        table = self._store.table(only={self.source.id})
        rows = table.rows_with(sample for round_ in rounds for sample in round_.samples)
        picks = [pick_at(table, row, 1, REASON, None) for row in rows]
        return Selected(rounds[-1].id if rounds else None, STRATEGY, MODE, seen, picks, [])

    def _rounds(self, catalogue: Catalogue) -> list[Selection]:
        rounds = catalogue.standing()
        return [
            r for r in rounds if any(mark.startswith(self._mark) for mark in r.idempotency_keys)
        ]
