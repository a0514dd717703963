"""Any order of writes, rounds, deaths, damage and upkeep, against a model in plain dictionaries."""

import json
import shutil
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

import made_up
import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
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
from framesift.errors import BadValueError, DamageError, StorageError
from framesift.storage import journal
from framesift.storage.commits import commit_name
from framesift.storage.records import source_id_of
from framesift.storage.segments import rewrite
from framesift.tasks.maintain import compaction
from framesift.tasks.select.picks import recorded_picks

CLIPS, WRITERS, CLASSES = st.integers(0, 3), st.integers(0, 1), st.sampled_from(["bus", "car"])


def flipped(data):
    return data[:-3] + bytes([data[-3] ^ 1]) + data[-2:]


class Machine(RuleBasedStateMachine):
    def __init__(self, url, clips, embedders):
        super().__init__()
        self.url, self.embedders = url, list(embedders)
        self.paths = sorted(clips.iterdir())
        self.ids = [sha256(path.read_bytes()).hexdigest()[:16] for path in self.paths]
        self.writers = [made_up.filled(url), open_store(url)]  # each as stale as its last write
        self.folder = self.writers[0].folder
        self.ingested = set()  # samples, with those that a repair dropped
        self.rows = {}  # the features of each sample that is there
        self.forgotten = set()
        self.labels, self.imports = {}, []  # and the labels before each import
        self.rounds, self.released, self.taken = {}, set(), set()
        self.readers = []  # tables that were opened earlier, with what they must read
        self.slow, self.cleared = [], set()  # segments that are written and not committed

    def one_of(self, data, values):
        return data.draw(st.sampled_from(sorted(values)))

    def contents(self):
        return made_up.contents(open_store(self.url).table())

    @initialize(clip=CLIPS)
    def begin(self, clip):
        self.ingest([clip], 1, 0)

    @rule(clips=st.lists(CLIPS, min_size=1, max_size=2), fps=st.integers(1, 2), writer=WRITERS)
    def ingest(self, clips, fps, writer):
        paths = {self.paths[clip] for clip in clips}
        assert not self.writers[writer].ingest(paths, fps=fps, embedder=self.embedders[0]).failed
        sources = {self.ids[clip] for clip in clips} - self.forgotten
        self.ingested |= {f"{at}-{ms:08d}" for at in sources for ms in range(0, 6000, 1000 // fps)}
        now = self.contents()
        self.rows = {at: now[at] for at in self.ingested if source_id_of(at) in sources} | self.rows

    @precondition(lambda self: self.rows)
    @rule(writer=WRITERS)
    def reembed(self, writer):
        self.embedders.reverse()
        assert self.writers[writer].reembed(self.embedders[0]).samples == len(self.rows)
        now = self.contents()
        assert now.keys() == self.rows.keys() and not set(now.values()) & set(self.rows.values())
        self.rows = now
        self.slow.clear()  # such a writer sees that the embedder has changed, and stops

    @precondition(lambda self: self.rows)
    @rule(whole=st.booleans())
    def write_and_stall(self, whole):
        """As an ingest does that raced with another for the same frames."""
        snapshot = open_store(self.url).snapshot
        (segment,) = rewrite(snapshot, snapshot.segments_named(snapshot.segments))
        if whole:
            self.slow.append((segment, self.rows))
        else:
            self.folder.remove(f"{segment.name}/time")

    @precondition(lambda self: self.slow)
    @rule()
    def commit_late(self):
        segment, rows = self.slow.pop(0)
        if segment.name in self.cleared:
            with pytest.raises(StorageError, match="run again"):
                made_up.commit(self.writers[1], segment)
            return
        made_up.commit(self.writers[1], segment)
        self.rows = rows | self.rows

    @precondition(lambda self: self.rows)
    @rule(data=st.data(), name=CLASSES, writer=WRITERS)
    def label(self, data, name, writer):
        sample = self.one_of(data, self.taken & self.rows.keys() or self.rows)
        assert self.writers[writer].label({sample: name}, replace=True).labelled == 1
        self.imported(self.labels | {sample: name})

    @precondition(lambda self: self.labels.keys() & self.rows.keys())
    @rule(data=st.data(), writer=WRITERS)
    def unlabel(self, data, writer):
        sample = self.one_of(data, self.labels.keys() & self.rows.keys())
        assert self.writers[writer].unlabel(sample).unlabelled == 1
        self.imported({at: name for at, name in self.labels.items() if at != sample})

    def imported(self, labels):
        if labels != self.labels:
            self.imports.append(self.labels)
            self.labels = labels

    @rule(writer=WRITERS)
    def undo(self, writer):
        if self.imports:
            assert self.writers[writer].label(undo=True).annotations == 1
            self.labels = self.imports.pop()
        else:
            with pytest.raises(BadValueError, match="no import"):
                self.writers[writer].label(undo=True)

    @rule(budget=st.integers(1, 6), writer=WRITERS)
    def select(self, budget, writer):
        pool = self.rows.keys() - self.taken - self.labels.keys()
        result = self.writers[writer].select(budget, strategy="random")
        picks = [pick.id for pick in result.samples]
        assert len(pool.intersection(picks)) == len(picks) == min(budget, len(pool))
        if picks:
            assert result.selection not in self.rounds
            self.rounds[result.selection] = picks
            self.taken.update(picks)

    @precondition(lambda self: self.rounds.keys() - self.released)
    @rule(data=st.data())
    def release(self, data):
        name = self.one_of(data, self.rounds.keys() - self.released)
        result, picks = self.writers[0].release(name), set(self.rounds[name])
        assert result.released + result.kept == len(picks & self.rows.keys())
        self.released.add(name)
        self.taken -= picks - (self.labels.keys() & self.rows.keys())

    @precondition(lambda self: self.rows)
    @rule(data=st.data(), writer=WRITERS)
    def forget(self, data, writer):
        source, asked = source_id_of(self.one_of(data, self.rows)), []
        self.writers[writer].forget(source, yes=lambda loss: not asked.append(loss))
        assert asked or source not in map(source_id_of, self.labels)
        gone = [row for at, row in self.rows.items() if source_id_of(at) == source]
        for entry in self.folder.entries("segments"):
            assert not any(map(self.folder.read(entry.name).__contains__, gone))
        self.forgotten.add(source)
        self.ingested = {at for at in self.ingested if source_id_of(at) != source}
        self.rows = {at: row for at, row in self.rows.items() if at in self.ingested}
        self.all_was_cleared()

    @precondition(lambda self: self.forgotten)
    @rule(data=st.data())
    def lift(self, data):
        self.writers[0].forget(source := self.one_of(data, self.forgotten), lift=True)
        self.forgotten.remove(source)

    @rule(a_day_later=st.booleans(), writer=WRITERS)
    def compact(self, a_day_later, writer):
        assert self.writers[writer].compact(grace=0 if a_day_later else "24h").segments <= 1
        if a_day_later:
            assert open_store(self.url).check().unused == 0
            self.all_was_cleared()

    @precondition(lambda self: self.rows)
    @rule(data=st.data(), is_lost=st.booleans())
    def damage_a_segment_and_repair(self, data, is_lost):
        store = open_store(self.url)
        features = store.table().features
        row = data.draw(st.integers(0, len(self.rows) - 1))
        segment = features.names[features.segments[row]]
        chunk = f"{segment}/features/c/0/0"
        if is_lost:
            self.folder.remove(chunk)
        else:
            self.folder.write(chunk, flipped(self.folder.read(chunk)))
        assert [segment in problem.cause for problem in store.check().problems] == [True]
        lacking = store.check(repair=True).lacking
        now = self.contents()
        assert now.items() <= self.rows.items()
        lost = {str(self.paths[self.ids.index(at[:16])]) for at in self.rows.keys() - now.keys()}
        assert lost <= set(lacking)
        self.rows = now
        self.readers.clear()

    @rule(data=st.data())
    def damage_a_checkpoint_and_repair(self, data):
        snapshot = open_store(self.url).snapshot
        if shards := [at.file.name for table in snapshot.tables.values() for at in table.shards]:
            name = data.draw(st.sampled_from(range(11)).map(lambda at: shards[at % len(shards)]))
            self.folder.write(name, flipped(self.folder.read(name)))
            assert [name in at for at in open_store(self.url).check(repair=True).repaired] == [True]
            self.readers.clear()

    @rule(back=st.integers(1, 4), is_lost=st.booleans())
    def damage_a_commit_and_restore_it(self, back, is_lost):
        name = commit_name(max(0, open_store(self.url).snapshot.commits - back))
        sound = self.folder.read(name)
        self.folder.remove(name) if is_lost else self.folder.write(name, flipped(sound))
        assert [name in at.cause for at in open_store(self.url).check(repair=True).problems] == [
            True
        ]
        try:
            assert self.contents() == self.rows  # from a checkpoint that covers it
        except DamageError as error:
            assert name in str(error)
        self.folder.write(name, sound)

    @rule()
    def open_a_reader(self):
        self.readers = [*self.readers[-1:], (open_store(self.url).table(), self.rows)]

    def all_was_cleared(self):
        self.readers.clear()
        self.cleared.update(segment.name for segment, _ in self.slow)

    @invariant()
    def everyone_reads_what_they_should(self):
        table = open_store(self.url).table()
        for reader, rows in [*self.readers, (table, self.rows)]:
            assert made_up.contents(reader) == rows
        labels = {
            table.id_of(row): table.sample(row).label for row in np.flatnonzero(table.labels + 1)
        }
        assert labels == {at: name for at, name in self.labels.items() if at in self.rows}
        assert (
            set(map(table.id_of, table.taken())) == (self.taken | labels.keys()) & self.rows.keys()
        )
        for round_ in table.rounds:
            picks = [pick.id for pick in recorded_picks(table, round_)]
            assert picks == [at for at in self.rounds[round_.id] if at in self.rows]
        assert set(map(source_id_of, self.ingested - self.rows.keys())) <= set(
            table.snapshot.lacking
        )

    def teardown(self):
        if self.ingested:
            self.ingest([self.ids.index(source_id_of(at)) for at in self.ingested], 1, 0)
            checked = open_store(self.url).check()
            assert (checked.problems, self.contents().keys()) == ([], self.ingested)


@pytest.fixture(scope="module")
def embedders(tiny, tmp_path_factory):
    other = Path(shutil.copytree(tiny, tmp_path_factory.mktemp("other") / "model"))
    config = json.loads((other / "config.json").read_text())
    config["pretrained_cfg"]["input_size"] = [3, 32, 32]
    (other / "config.json").write_text(json.dumps(config))
    return tiny, str(other)


def test_the_store_follows_its_model(any_store, clips, embedders, monkeypatch):
    monkeypatch.setattr(journal, "CHECKPOINT_COMMITS", 3)
    monkeypatch.setattr(compaction, "PILE", 3)
    run_state_machine_as_test(
        lambda: Machine(f"{any_store}/{uuid4().hex}", clips, embedders),
        settings=settings(
            max_examples=3 if any_store.startswith("s3:") else 20,
            stateful_step_count=25,
            phases=[Phase.generate],  # shrinking would take minutes
            suppress_health_check=list(HealthCheck),
        ),
    )
