"""Damage is seen on reading and named, and nothing writes or deletes on top of it."""

import random
from pathlib import Path

import made_up
import numpy as np
import pytest
from command import call

from framesift import open_store
from framesift.errors import DamageError
from framesift.storage import arrays, journal


def files_of(url):
    return {path: path.read_bytes() for path in Path(url).rglob("*") if path.is_file()}


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)


def worked_on(url):
    store = made_up.filled(url, [0, 1], [2], [3])
    store.label({pick.id: "bus" for pick in store.select(4).samples})
    made_up.train(store)
    store.select(3)
    return store


def everything(url):
    store = open_store(url)
    picks = list(store.select(5, dry_run=True).samples)
    return store.status(), store.samples(), made_up.contents(store.table()), picks, store.predict()


@pytest.mark.parametrize("number", [0, 3, 4, 6])
def test_with_a_commit_missing_every_use_names_it_and_changes_nothing(store, number):
    worked_on(store)
    Path(store, name := f"journal/{number:010d}.json").unlink()
    before, opened = files_of(store), open_store(store)
    for use in (
        opened.status,
        opened.samples,
        lambda: opened.select(3),
        lambda: opened.label({made_up.sample(0, 0): "car"}),
        lambda: opened.compact(grace=0),
        lambda: opened.forget(made_up.path(0), yes=True),
    ):
        with pytest.raises(DamageError, match=f"{name} is gone"):
            use()
    assert [name in problem.cause for problem in opened.check(repair=True).problems] == [True]
    assert files_of(store) == before


def test_the_command_names_the_damage_in_one_line(store):
    worked_on(store)
    Path(store, "journal/0000000004.json").unlink()
    for command in ("status", "check", "compact"):
        done = call(command, "--store", store)
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
        assert "journal/0000000004.json is gone: restore it from a backup" in done.stderr


def test_a_repair_leaves_the_checkpoint_that_holds_a_changed_commits_good_copy(store, monkeypatch):
    monkeypatch.setattr(journal, "CHECKPOINT_COMMITS", 3)
    worked_on(store)
    sound, commit = everything(store), Path(store, "journal/0000000004.json")
    commit.write_bytes(commit.read_bytes().replace(b"bus", b"bug"))
    before = files_of(store)
    (problem,) = open_store(store).check(repair=True).problems
    assert "0000000004.json is damaged (its checksum is wrong)" in problem.cause
    assert (files_of(store), everything(store)) == (before, sound)


@pytest.mark.parametrize("checkpoint_commits", [3, 99])
def test_a_flipped_bit_in_any_file_is_an_error_or_changes_nothing(
    store, monkeypatch, checkpoint_commits
):
    monkeypatch.setattr(journal, "CHECKPOINT_COMMITS", checkpoint_commits)
    worked_on(store)
    sound, rng, seen = everything(store), random.Random(0), set()
    for path, data in sorted(files_of(store).items()):
        flip(path, rng.randrange(len(data)))
        arrays._opened.cache_clear()
        try:
            assert everything(store) == sound, path
        except DamageError as error:
            assert store in str(error)
            assert path.name == "framesift.json" or open_store(store).check().problems, path
            seen.add(path.relative_to(store).parts[0])
        path.write_bytes(data)
    assert seen >= {"journal", "segments", "models"}
    assert ("snapshots" in seen) == (checkpoint_commits == 3)


def test_a_flipped_bit_in_a_chunk_is_seen_by_whoever_reads_its_block(store, monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_BYTES", 64)
    opened = made_up.filled(store)
    segment = made_up.add(opened, [0], rows=40)
    flip(Path(store, segment.name, "features/c/0/0"), -1)
    features = opened.table().features
    np.testing.assert_array_equal(features[:36], made_up.features(0, 40)[:36])
    for use in (lambda: np.asarray(features[36:37]), lambda: opened.select(5)):
        with pytest.raises(DamageError, match="features/c/0/0 is damaged"):
            use()
    assert opened.snapshot.selections == []
