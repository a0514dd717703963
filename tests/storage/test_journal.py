import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from framesift.errors import DamageError
from framesift.storage import journal as journal_module
from framesift.storage.checkpoints import outdated_checkpoints
from framesift.storage.files import Folder
from framesift.storage.journal import CHECKPOINT_COMMITS, HEAD, Journal
from framesift.storage.records import Location
from framesift.storage.shards import SNAPSHOTS


def journal_at(url):
    return Journal(Folder(url), 0)


def count(snapshot):
    return len(snapshot[Location].find())


def count_up(snapshot):
    return [Location(str(count(snapshot)))]


def counted_to(url, number):
    journal = journal_at(url)
    for _ in range(number):
        journal.commit(count_up)
    return journal


def test_of_two_creates_the_first_stands(any_store):
    folder = Folder(any_store)
    assert folder.read("a/b") is None
    assert folder.create("a/b", b"first")
    assert not folder.create("a/b", b"second")
    assert folder.create("a/b", b"first"), "a request that was sent twice has not lost"
    assert folder.read("a/b") == b"first"


def test_racing_writers_each_decide_on_all_that_came_before(any_store, monkeypatch):
    monkeypatch.setattr(journal_module, "CHECKPOINT_COMMITS", 3)

    def write(_):
        journal = journal_at(any_store)
        return [journal.commit(count_up)[0].url for _ in range(6)]

    with ThreadPoolExecutor(4) as threads:
        written = [int(url) for urls in threads.map(write, range(4)) for url in urls]
    assert sorted(written) == list(range(24))
    assert count(journal_at(any_store).latest()) == 24


def test_a_decision_that_reads_on_meanwhile_still_loses_to_an_earlier_commit(store):
    ours, rival = journal_at(store), journal_at(store)

    def slowly(snapshot):
        records = count_up(snapshot)
        if not count(snapshot):
            rival.commit(count_up)
            ours.latest()
        return records

    assert ours.commit(slowly) == [Location("1")]


def test_checkpoints_bound_the_reads_and_can_be_deleted(store, monkeypatch):
    counted_to(store, 100)
    reads, read = [], Folder.read
    monkeypatch.setattr(Folder, "read", lambda *args: reads.append(args) or read(*args))
    assert count(journal_at(store).latest()) == 100
    assert len(reads) <= CHECKPOINT_COMMITS + 4
    shutil.rmtree(Path(store, SNAPSHOTS))
    assert count(journal_at(store).latest()) == 100


@pytest.mark.parametrize("head", [None, b"", b"{", "stale"])
def test_a_gap_is_seen_whatever_became_of_the_head(store, head):
    journal = counted_to(store, 2)
    stale = Path(store, HEAD).read_bytes()
    for _ in range(2):
        journal.commit(count_up)
    Path(store, HEAD).unlink()
    if head is not None:
        Path(store, HEAD).write_bytes(stale if head == "stale" else head)
    assert count(journal_at(store).latest()) == 4
    Path(store, "journal/0000000002.json").unlink()
    with pytest.raises(DamageError, match=r"0000000002\.json is gone"):
        journal_at(store).commit(count_up)


def test_a_commit_that_was_copied_over_another_is_named(store):
    counted_to(store, 2)
    shutil.copy(Path(store, "journal/0000000000.json"), Path(store, "journal/0000000001.json"))
    with pytest.raises(DamageError, match=r"0000000001\.json is a copy"):
        journal_at(store).latest()


def test_checkpoints_copy_each_record_a_few_times_into_few_runs(store, monkeypatch):
    monkeypatch.setattr(journal_module, "CHECKPOINT_COMMITS", 2)
    writers, rows = (journal_at(store), journal_at(store)), {}
    for number in range(300):
        (journal := writers[number % 7 == 0]).commit(lambda _, at=number: [Location(str(at))])
        rows |= {at.file.name: at.file.rows for at in journal.snapshot[Location].shards}
    table = journal_at(store).latest()[Location]
    assert sum(rows.values()) < 15 * 300 and len(table.runs) <= 5
    assert sorted(int(location.url) for location in table.find()) == list(range(300))


def test_only_checkpoints_that_a_newer_one_has_replaced_for_a_while_are_outdated(store):
    journal = counted_to(store, 3 * CHECKPOINT_COMMITS)
    assert outdated_checkpoints(journal.folder, 0) == []
    outdated = outdated_checkpoints(journal.folder, float("inf"))
    assert sum(entry.name.endswith(".json") for entry in outdated) == 2
    journal.folder.remove_all(entry.name for entry in outdated)
    assert count(journal_at(store).latest()) == 3 * CHECKPOINT_COMMITS
