"""Any order of writes, rounds, deaths and upkeep, against a model in plain dictionaries."""

from uuid import uuid4

import made_up
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from framesift import open_store
from framesift.errors import StorageError
from framesift.storage import journal
from framesift.storage.records import source_id_of
from framesift.tasks.maintain import compaction
from framesift.tasks.maintain.checking import check
from framesift.tasks.maintain.forgetting import forget
from framesift.tasks.maintain.status import status
from framesift.tasks.select.picks import recorded_picks, release
from framesift.tasks.select.request import Request
from framesift.tasks.select.selection import select_samples

NUMBERS = st.lists(st.integers(0, 11), min_size=1, max_size=3, unique=True)


class Machine(RuleBasedStateMachine):
    def __init__(self, url):
        super().__init__()
        self.url = url
        self.writers = [made_up.filled(url), open_store(url)]  # each as stale as its last write
        self.held, self.forgotten = set(), set()
        self.labels, self.rounds, self.released = {}, {}, set()
        self.taken = set()
        self.readers = []  # tables that were opened earlier, with what they must read
        self.slow = []  # segments that are written and not committed
        self.cleared = set()

    @property
    def samples(self):
        return made_up.expected(self.held)

    @initialize(numbers=NUMBERS)
    def begin(self, numbers):
        self.ingest(numbers, 0)

    @rule(numbers=NUMBERS, writer=st.integers(0, 1))
    def ingest(self, numbers, writer):
        if self.forgotten & set(numbers):
            with pytest.raises(StorageError, match="forgotten"):
                made_up.add(self.writers[writer], numbers)
            return
        made_up.add(self.writers[writer], numbers)
        compaction.tidy(self.writers[writer])
        self.held.update(numbers)

    @rule(numbers=NUMBERS, whole=st.booleans())
    def write_and_stall(self, numbers, whole):
        if numbers := [number for number in numbers if number not in self.forgotten]:
            segment = made_up.written(self.writers[0].folder, numbers)
            if whole:
                self.slow.append((numbers, segment))
            else:
                self.writers[0].folder.remove(f"{segment.name}/time")

    @precondition(lambda self: self.slow)
    @rule()
    def commit_late(self):
        numbers, segment = self.slow.pop(0)
        records = *made_up.registered(numbers), segment
        if segment.name in self.cleared:
            with pytest.raises(StorageError, match="run again"):
                made_up.commit(self.writers[1], *records)
            return
        made_up.commit(self.writers[1], *records)
        self.held.update(numbers)

    @precondition(lambda self: self.held)
    @rule(data=st.data(), name=st.sampled_from(["bus", "car"]))
    def label(self, data, name):
        sample = data.draw(st.sampled_from(sorted(self.taken or self.samples)))
        made_up.annotate(self.writers[1], {sample: name})
        self.labels[sample] = name

    @rule(budget=st.integers(1, 6))
    def select(self, budget):
        pool = self.samples.keys() - self.taken - self.labels.keys()
        result = select_samples(self.url, Request(str(budget), "random"))
        picks = [pick.id for pick in result.samples]
        assert len(pool.intersection(picks)) == len(picks) == min(budget, len(pool))
        if picks:
            assert result.selection not in self.rounds
            self.rounds[result.selection] = picks
            self.taken.update(picks)

    @precondition(lambda self: self.rounds)
    @rule(data=st.data())
    def release(self, data):
        name = data.draw(st.sampled_from(sorted(self.rounds)))
        result = release(self.url, name)
        assert result.released + result.kept == len(self.rounds[name])
        if name not in self.released:
            self.released.add(name)
            self.taken -= set(self.rounds[name]) - self.labels.keys()

    @precondition(lambda self: self.held)
    @rule(data=st.data())
    def forget(self, data):
        number, asked = data.draw(st.sampled_from(sorted(self.held))), []
        forget(self.url, [made_up.path(number)], asked.append)
        assert made_up.holders(self.writers[0], number) == []
        self.held.remove(number)
        self.forgotten.add(number)
        kept = self.samples
        assert bool(asked) == any(
            source_id_of(at) == made_up.source(number).id for at in self.labels
        )
        self.labels = {at: name for at, name in self.labels.items() if at in kept}
        self.rounds = {name: [at for at in ids if at in kept] for name, ids in self.rounds.items()}
        self.taken &= kept.keys()
        self.all_was_cleared()

    @rule(a_day_later=st.booleans())
    def compact(self, a_day_later):
        result = compaction.compact(self.url, 0 if a_day_later else compaction.GRACE)
        assert result.segments <= 1
        if a_day_later:
            assert check(self.url).unused == 0
            self.all_was_cleared()

    @rule()
    def open_a_reader(self):
        self.readers = [*self.readers[-1:], (open_store(self.url).table(), self.samples)]

    def all_was_cleared(self):
        self.readers.clear()
        self.cleared.update(segment.name for _, segment in self.slow)

    @invariant()
    def everyone_reads_what_they_should(self):
        store = open_store(self.url)
        table = store.table()
        for reader, samples in [*self.readers, (table, self.samples)]:
            assert made_up.contents(reader) == samples
        assert {
            s.id: s.label for s in map(table.sample, range(len(table))) if s.label
        } == self.labels
        assert set(map(table.id_of, table.taken())) == self.taken | self.labels.keys()
        for name, picks in self.rounds.items():
            assert [pick.id for pick in recorded_picks(store, name, table)[1]] == picks

    def teardown(self):
        assert check(self.url).problems == []
        assert status(self.url).sources == len(self.held)


def test_the_store_follows_its_model(any_store, monkeypatch):
    monkeypatch.setattr(journal, "INDEX_EVERY", 3)
    monkeypatch.setattr(compaction, "PILE", 3)
    run_state_machine_as_test(
        lambda: Machine(f"{any_store}/{uuid4().hex}"),
        settings=settings(
            max_examples=6 if any_store.startswith("s3:") else 25,
            stateful_step_count=25,
            suppress_health_check=list(HealthCheck),
        ),
    )
