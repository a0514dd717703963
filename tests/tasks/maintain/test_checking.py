import shutil
from pathlib import Path

import made_up
import numpy as np
import pytest
from command import call
from msgspec.structs import replace

from framesift import open_store
from framesift.storage.records import Location, Retired


@pytest.fixture
def opened(store):
    opened = made_up.filled(store, [0, 1], [2])
    made_up.train(opened)
    for number in range(16):
        made_up.commit(opened, Location(f"/failed/{number}.mp4", failure="it is empty"))
    return opened


def cut(path):
    path.write_bytes(path.read_bytes()[:-3])


def altered(path):
    path.write_bytes(path.read_bytes()[:-2] + b"1}")


def ahead(path):
    path.rename(path.with_name("0000000017.json"))


@pytest.mark.parametrize(
    ("pattern", "harm", "cause", "is_mendable"),
    [
        ("segments/*/features/c/0/0", Path.unlink, "lost a chunk", True),
        ("segments/*/features/c/0/0", altered, "checksum is wrong", True),
        ("segments/*/time/c/0", cut, "lost a chunk", True),
        ("segments/*/bytes", shutil.rmtree, "lacks the", True),
        ("segments/*/time/zarr.json", cut, "is damaged", True),
        ("segments/*", shutil.rmtree, "is gone", True),
        ("snapshots/manifests/*", cut, "is damaged", True),
        ("snapshots/manifests/*", ahead, "another commit's", True),
        ("snapshots/*.parquet", altered, "checksum is wrong", True),
        ("snapshots/*.parquet", Path.unlink, "is gone", True),
        ("models/*/weight/c/0/0", Path.unlink, "lost a chunk", False),
        ("journal/0000000001.json", Path.unlink, "is gone", False),
        ("journal/0000000001.json", cut, "is damaged", False),
    ],
)
def test_damage_is_found_and_what_can_be_made_again_is_dropped(
    opened, store, pattern, harm, cause, is_mendable
):
    assert open_store(store).check().problems == []
    harm(next(Path(store).glob(pattern)))
    (problem,) = open_store(store).check().problems
    assert cause in problem.cause and store in problem.cause
    assert ("repair=True" in problem.remedy) == is_mendable
    assert open_store(store).check(repair=True).repaired == [problem.cause] * is_mendable
    assert open_store(store).check().problems == [problem] * (not is_mendable)


def test_after_a_repair_ingest_restores_the_samples(filled, clips):
    before = open_store(filled).samples()
    shutil.rmtree(Path(filled, next(iter(open_store(filled).snapshot.segments))))
    done = call("check", "--store", filled)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "is gone: restore it from a backup, or run `framesift check --repair`" in done.stderr
    lacking = open_store(filled).check(repair=True).lacking
    assert open_store(filled, create=True).ingest(clips).added == len(lacking) > 0
    assert open_store(filled).samples() == before
    assert call("check", "--store", filled).returncode == 0


def test_a_repair_keeps_what_other_segments_hold_and_names_the_source_until_it_is_ingested(store):
    opened = made_up.filled(store, [0, 1], [1])
    shutil.rmtree(Path(store, list(opened.snapshot.segments)[1]))
    assert opened.check(repair=True).lacking == opened.check().lacking == [made_up.path(1)]
    assert made_up.contents(opened.table()) == made_up.expected([0, 1])
    assert call("check", "--store", store).returncode == 1


def test_features_that_are_not_finite_are_found(store):
    opened = made_up.filled(store)
    made_up.add(opened, [0], features=np.full((made_up.ROWS, made_up.DIM), np.nan, np.float16))
    assert ["not finite" in problem.cause for problem in opened.check().problems] == [True]


def test_a_lost_network_is_found(opened, store):
    made_up.commit(opened, replace(made_up.train(opened), file="models/a.safetensors"))
    assert [
        "a.safetensors is gone" in found.cause for found in open_store(store).check().problems
    ] == [True]


def test_an_interrupted_forget_is_found_and_finished(opened, store):
    source, name = made_up.source(2).id, list(opened.snapshot.segments)[1]
    opened.folder.write(f"stills/{made_up.sample(2, 0)}.jpg", b"pixels")
    made_up.commit(opened, made_up.source(2, forgotten=made_up.NOW), Retired(made_up.NOW, (name,)))
    remedies = [problem.remedy for problem in open_store(store).check().problems]
    assert remedies == [f'run `forget("{source}")` again'] * 2
    assert open_store(store).forget([source], yes=True).sources == []
    assert (open_store(store).check().problems, made_up.holders(opened, 2)) == ([], [])
