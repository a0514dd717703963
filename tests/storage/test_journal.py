import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from framesift.errors import StorageError
from framesift.storage import index
from framesift.storage import journal as journal_module
from framesift.storage.files import Folder
from framesift.storage.index import INDEX
from framesift.storage.journal import INDEX_EVERY, Journal
from framesift.storage.records import Location


def count_up(catalogue):
    return [Location(str(len(catalogue.locations)))]


def test_of_two_creates_the_first_stands(any_store):
    folder = Folder(any_store)
    assert folder.read("a/b") is None
    assert folder.create("a/b", b"first")
    assert not folder.create("a/b", b"second")
    assert folder.create("a/b", b"first"), "a request that was sent twice has not lost"
    assert folder.read("a/b") == b"first"


def test_racing_writers_each_decide_on_all_that_came_before(any_store):
    def write(_):
        journal = Journal(Folder(any_store))
        return [journal.commit(count_up)[0].url for _ in range(6)]

    with ThreadPoolExecutor(4) as threads:
        written = [int(url) for urls in threads.map(write, range(4)) for url in urls]
    assert sorted(written) == list(range(24))
    assert len(Journal(Folder(any_store)).latest().locations) == 24


def test_a_decision_that_reads_on_meanwhile_still_loses_to_an_earlier_commit(store):
    ours, rival = Journal(Folder(store)), Journal(Folder(store))

    def slowly(catalogue):
        records = count_up(catalogue)
        if not catalogue.locations:
            rival.commit(count_up)
            ours.latest()
        return records

    assert ours.commit(slowly) == [Location("1")]


def test_the_index_bounds_the_reads_and_can_be_deleted(store, monkeypatch):
    journal = Journal(Folder(store))
    for _ in range(100):
        journal.commit(count_up)
    reads, read = [], Folder.read
    monkeypatch.setattr(Folder, "read", lambda *args: reads.append(args) or read(*args))
    assert len(Journal(Folder(store)).latest().locations) == 100
    assert len(reads) <= INDEX_EVERY + 2
    shutil.rmtree(Path(store, INDEX))
    assert len(Journal(Folder(store)).latest().locations) == 100


def test_a_damaged_commit_is_named(store):
    Journal(Folder(store)).commit(count_up)
    Path(store, "journal/0000000000.json").write_text("{")
    with pytest.raises(StorageError, match=r"0000000000\.json is damaged"):
        Journal(Folder(store)).latest()


def test_the_index_copies_each_record_a_few_times_in_bounded_files(store, monkeypatch):
    monkeypatch.setattr(journal_module, "INDEX_EVERY", 2)
    monkeypatch.setattr(index, "FULL_BYTES", 4000)
    sizes, write = [], Folder.write
    monkeypatch.setattr(Folder, "write", lambda *args: sizes.append(len(args[2])) or write(*args))
    writers = Journal(Folder(store)), Journal(Folder(store))
    for number in range(600):
        writers[number % 7 == 0].commit(count_up)
    runs = Folder(store).entries(INDEX)
    assert sum(sizes) < 8 * sum(run.size for run in runs)
    assert len(runs) < 12 and max(sizes) < 3 * 4000
    assert list(Journal(Folder(store)).latest().locations) == list(map(str, range(600)))


def test_a_run_that_is_merged_away_under_a_reader_costs_nothing_but_time(store, monkeypatch):
    writer = Journal(Folder(store))
    for _ in range(2 * INDEX_EVERY):
        writer.commit(count_up)
    stale = Folder(store).entries(INDEX)
    for _ in range(2 * INDEX_EVERY):
        writer.commit(count_up)
    assert not Path(store, stale[0].name).exists()
    monkeypatch.setattr(Folder, "entries", lambda *_: stale)
    assert len(Journal(Folder(store)).latest().locations) == 4 * INDEX_EVERY
