import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event

import made_up
import numpy as np
import pytest
import zarr
from msgspec.structs import replace

from framesift import open_store
from framesift.errors import StorageError
from framesift.storage.records import Retired
from framesift.tasks.maintain import compaction
from framesift.tasks.maintain.compaction import tidy


def age(path, days):
    for file in [path, *path.rglob("*")]:
        os.utime(file, (time.time() - days * 86_400,) * 2)


def test_merging_changes_no_sample_and_no_pick(any_store):
    made_up.filled(any_store, [4, 1], [3], [0, 2], [1])
    before = open_store(any_store).select(7, dry_run=True)
    result = open_store(any_store).compact()
    assert (result.merged, result.segments, result.removed) == (4, 1, 0)
    assert made_up.contents(open_store(any_store).table()) == made_up.expected(range(5))
    assert open_store(any_store).select(7, dry_run=True) == before
    assert open_store(any_store).compact().merged == 0


def test_further_arrays_and_the_rows_of_another_crop_are_carried(store):
    opened, crop = made_up.filled(store, [0]), (0, 0, 0.5, 0.5)
    made_up.add(opened, [1], origin=np.array([0, 0, -1, 3, 3]))
    made_up.commit(opened, made_up.written(opened.folder, [0], rows=2, crop=crop))
    origins = [-1] * 5 + [0, 0, -1, 3, 3]
    assert opened.table().column("origin").tolist() == origins
    opened.compact(grace=0)
    assert opened.table().column("origin").tolist() == origins
    assert opened.table().column("bytes").tolist() == [0] * 5 + [1] * 5
    (merged,) = Path(store, "segments").iterdir()
    assert zarr.open_group(merged, mode="r")["features"].shape == (12, made_up.DIM)
    made_up.commit(opened, replace(made_up.source(0), crop=crop))
    assert len(opened.table()) == 7


def test_only_what_has_been_unused_for_a_day_is_deleted(store):
    opened = made_up.filled(store, [0])
    model = made_up.train(opened)
    dead, slow = (made_up.written(opened.folder, [number]) for number in (1, 2))
    kept = ["serve/notes.json", "stills/a.jpg", f"checkpoints/{'7f' * 16}.safetensors"]
    kept += ["models/mine.safetensors", "segments/mine/a.zarr/c", "reports/mine.tmp"]
    for name in (f"journal/.1.json.{'7f' * 16}.draft", *kept):
        opened.folder.write(name, b"x")
    age(Path(store), days=2)
    age(Path(store, slow.name), days=0.5)

    assert open_store(store).compact().removed == 8
    assert not Path(store, dead.name).exists() and not list(Path(store).rglob("*.draft"))
    assert all(Path(store, name).exists() for name in (model.name, *kept))
    age(Path(store, "checkpoints"), days=8)
    assert open_store(store).compact().removed == 1
    made_up.commit(opened, *made_up.registered([2]), slow)
    with pytest.raises(StorageError, match="cleared it away"):
        made_up.commit(opened, *made_up.registered([1]), dead)
    assert made_up.contents(opened.table()) == made_up.expected([0, 2])


def test_an_old_segment_outlives_its_merging_by_a_day(store):
    reader = made_up.filled(store, [0], [1]).table()
    age(Path(store), days=30)
    assert (open_store(store).compact().merged, open_store(store).compact().removed) == (2, 0)
    assert made_up.contents(reader) == made_up.expected([0, 1])


def test_compaction_beside_a_reader_a_writer_and_another_compaction(any_store):
    made_up.filled(any_store, [0], [1])
    done = Event()

    def write():
        try:
            opened = open_store(any_store)
            for number in range(2, 20):
                made_up.add(opened, [number])
        finally:
            done.set()

    def read():
        while not done.is_set():
            table = open_store(any_store).table()
            time.sleep(0.1)
            assert made_up.contents(table) == made_up.expected(range(len(table.source_ids)))

    def keep():
        merged = 0
        while not done.wait(0.02):
            merged += open_store(any_store).compact().merged
        return merged

    with ThreadPoolExecutor(4) as threads:
        results = [job.result() for job in list(map(threads.submit, [keep, keep, read, write]))]
    assert results[0] + results[1] > 0
    segments = open_store(any_store).snapshot.segments
    assert sum(segments.values()) == 20 * made_up.ROWS, "no row is stored twice"
    assert made_up.contents(open_store(any_store).table()) == made_up.expected(range(20))
    assert open_store(any_store).check().problems == []


def test_a_stream_of_tiny_segments_stays_few_and_each_row_is_copied_seldom(store, monkeypatch):
    opened, copied, rewrite = made_up.filled(store), [], compaction.rewrite
    monkeypatch.setattr(
        compaction,
        "rewrite",
        lambda *args: copied.extend(p for s in args[1] for p in s.parts) or rewrite(*args),
    )
    for number in range(100):
        made_up.add(opened, [number], rows=1)
        tidy(opened.journal)
        assert len(opened.snapshot.segments) < 2 * compaction.PILE
    assert len(open_store(store).table()) == 100
    assert len(copied) <= 200


def test_tidying_clears_what_expired_without_being_asked(store):
    opened = made_up.filled(store, *([number] for number in range(9)))
    name = next(iter(opened.snapshot.segments))
    made_up.commit(opened, Retired(datetime.now(UTC) - timedelta(days=2), (name,)))
    tidy(opened.journal)
    assert len(opened.snapshot.segments) == 1
    assert len(list(Path(store, "segments").iterdir())) == 9
    assert not Path(store, name).exists()


def test_merged_segments_are_bounded_and_full_ones_are_left(store, monkeypatch):
    made_up.filled(store, *([number] for number in range(7)))
    monkeypatch.setattr(compaction, "SMALL_BYTES", 2000)
    monkeypatch.setattr(compaction, "FULL_BYTES", 4500)
    assert (open_store(store).compact().segments, open_store(store).compact().merged) == (3, 0)
