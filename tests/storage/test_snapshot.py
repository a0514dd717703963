"""What the records mean, and that a checkpoint changes none of it."""

from tempfile import TemporaryDirectory

import made_up
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from framesift import open_store
from framesift.storage import shards
from framesift.storage.checkpoints import checkpointed
from framesift.storage.files import Folder
from framesift.storage.records import (
    BOXES,
    CLASSES,
    MICROSECONDS,
    Alias,
    Cameras,
    Location,
    Picks,
    Retired,
    Rule,
    Selection,
    Stretch,
)
from framesift.storage.snapshot import Snapshot
from framesift.storage.table import SampleTable
from framesift.tasks.select.picks import recorded_picks

NOW = made_up.NOW
URLS = st.sampled_from([f"/{folder}/{name}.mp4" for folder in "ab" for name in "uvwxyz"])
RECORDS = st.builds(Location, URLS, st.sampled_from("123"), failure=st.sampled_from([None, "bad"]))
RECORDS |= st.builds(Alias, URLS, st.sampled_from("123"))


def picks_of(name, *samples):
    return Picks(name, samples, tuple(map(float, range(len(samples)))), samples)


def round_of(*samples, name="round-1", **fields):
    return Selection(name, NOW, "stream", "", 0, **fields), picks_of(name, *samples)


@given(st.lists(st.tuples(st.lists(RECORDS, max_size=8), st.booleans()), max_size=12), URLS)
def test_tables_answer_as_a_list_of_their_records_does(commits, url):
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "SHARD_ROWS", 5)
        patch.setattr(shards, "GROUP_ROWS", 2)
        snapshot, written = Snapshot.empty(Folder(folder), 0), []
        for records, is_checkpointed in commits:
            snapshot, written = snapshot.after(records), written + records
            snapshot = checkpointed(snapshot) if is_checkpointed else snapshot
        newest = {record.url: record for record in written if isinstance(record, Location)}
        assert sorted(snapshot[Location].find(), key=str) == sorted(newest.values(), key=str)
        assert snapshot[Location].get(url) == newest.get(url)
        assert snapshot.failures == [newest[at] for at in sorted(newest) if newest[at].failure]
        namesakes = [at for at in written if isinstance(at, Alias) and at.url[3:] == url[3:]]
        assert snapshot[Alias].find([url]) == namesakes


def test_a_snapshot_stays_as_it_is_until_its_store_writes_or_is_refreshed(store):
    writer = made_up.filled(store, [0])
    reader = open_store(store)
    samples = reader.samples()
    made_up.add(writer, [1])
    made_up.annotate(writer, {samples[0].id: "bus"})
    assert (reader.samples(), reader.features().shape[0]) == (samples, 5)
    assert reader.status().samples == 5
    assert (len(reader.refresh().samples()), reader.features().shape[0]) == (10, 10)
    made_up.add(writer, [2])
    reader.select(1)
    assert len(reader.samples()) == 15


def test_a_round_grows_and_keeps_its_place(store):
    opened, (a, b, c, d) = made_up.filled(store, [0]), [made_up.sample(0, at) for at in range(4)]
    made_up.commit(opened, *round_of(a, idempotency_keys=("noon",)), *round_of(d, name="round-2"))
    for sample in (c, b):
        made_up.commit(opened, picks_of("round-1", sample))
    snapshot = open_store(store).snapshot
    assert [at.idempotency_keys for at in snapshot.selections] == [("noon",), ()]
    assert snapshot.picks("round-1") == [(a, 0, a), (c, 0, c), (b, 0, b)]
    assert snapshot.picked == {"round-1": [a, c, b], "round-2": [d]}


def test_the_tenth_round_comes_after_the_ninth(store):
    opened = made_up.filled(store, range(3))
    names = [opened.select(1, strategy="random").selection for _ in range(12)]
    assert [round_.id for round_ in open_store(store).snapshot.selections] == names


def test_only_rows_of_a_sources_present_crop_and_rate_count(store):
    opened, crop = made_up.filled(store, [0]), (0.0, 0.5, 1.0, 0.5)
    round_, picks = round_of(made_up.sample(0, 4), made_up.sample(0, 1))
    made_up.commit(opened, made_up.written(opened.folder, [0], rows=2, crop=crop), round_, picks)
    assert len(opened.table()) == 5
    made_up.commit(opened, made_up.source(0, crop=crop))
    assert len(open_store(store).table()) == 2
    assert [(pick.time, pick.score) for pick in recorded_picks(opened.table(), round_)] == [(1, 1)]
    made_up.commit(opened, made_up.source(0, crop=crop, source_fps="25"))
    assert len(open_store(store).table()) == 0


def test_a_retired_segment_takes_its_rows_and_pieces_along(store):
    opened = made_up.filled(store, [0], [1])
    first, second = opened.snapshot.segments
    made_up.commit(opened, Retired(NOW, (first,)))
    assert [part.segment for part in opened.snapshot.parts_of(None)] == [second]
    assert made_up.contents(opened.table()) == made_up.expected([1])


def test_the_newest_boxes_count_and_even_none_take_a_sample_from_their_pool(store):
    opened, sample = made_up.filled(store, [0]), made_up.sample(0, 3)
    for boxes in [(("van", (0, 0, 1, 1)),), ()]:
        made_up.annotate(opened, {sample: boxes}, BOXES)
        assert open_store(store).table(BOXES).boxes == {3: boxes}
        assert opened.table(BOXES).taken().tolist() == [3]
        assert opened.table(CLASSES).taken().tolist() == []


def test_stretches_are_held_out_until_their_round_is_released(store):
    opened, (a, b) = made_up.filled(store, [0, 1]), (made_up.source(n).id for n in (0, 1))
    held = Stretch(a, MICROSECONDS, 3 * MICROSECONDS), Stretch(b, 4 * MICROSECONDS, None)
    made_up.commit(opened, *round_of(made_up.sample(0, 1), held=held))
    assert open_store(store).table().held_out().nonzero()[0].tolist() == [1, 2, 9]
    opened.release("round-1")
    assert not opened.table().held_out().any()


def test_later_rules_replace_earlier_ones_and_a_new_embedder_outdates_the_model(store):
    opened, rules = made_up.filled(store, [0]), (Rule("*/gate/*", "gate", crop="0,0,50%,50%"),)
    model = made_up.train(opened)
    made_up.commit(opened, Cameras((Rule(camera="old"),)), Cameras(rules))
    snapshot = open_store(store).snapshot
    assert (snapshot.summary.rules, snapshot.model(CLASSES)) == (rules, model)
    made_up.commit(opened, replace(made_up.EMBEDDER, name="another"))
    assert opened.snapshot.model(CLASSES) is None


def test_a_table_of_some_sources_has_no_others(store):
    snapshot = made_up.filled(store, [0, 1], [2]).snapshot
    table = SampleTable(snapshot, only=[made_up.source(1).id, made_up.source(9).id])
    assert made_up.contents(table) == made_up.expected([1])
