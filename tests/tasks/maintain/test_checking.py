import shutil
from pathlib import Path

import made_up
import numpy as np
import pytest
from command import call
from msgspec.structs import replace

from framesift import open_store
from framesift.storage.records import Forgotten, Location, Retired
from framesift.tasks.ingest.ingest import ingest
from framesift.tasks.maintain.checking import check
from framesift.tasks.maintain.forgetting import forget


@pytest.fixture
def opened(store):
    opened = made_up.filled(store, [0, 1], [2])
    made_up.train(opened)
    for number in range(16):
        made_up.commit(opened, Location(f"/failed/{number}.mp4", failure="it is empty"))
    return opened


def cut(path):
    path.write_bytes(path.read_bytes()[:-3])


def with_nan(path):
    path.write_bytes(np.float16("nan").tobytes() + path.read_bytes()[2:])


def altered(path):
    path.write_text(path.read_text().replace("it is empty", "it is full"))


def ahead(path):
    path.rename(path.with_name("0000000000-0000000099.json"))


@pytest.mark.parametrize(
    ("pattern", "harm", "cause", "is_mendable"),
    [
        ("segments/*/features/c/0/0", Path.unlink, "lost a chunk", True),
        ("segments/*/features/c/0/0", with_nan, "not finite", True),
        ("segments/*/time/c/0", cut, "lost a chunk", True),
        ("segments/*/bytes", shutil.rmtree, "lacks the", True),
        ("segments/*/time/zarr.json", cut, "is damaged", True),
        ("segments/*", shutil.rmtree, "is gone", True),
        ("index/*", cut, "is damaged", True),
        ("index/*", altered, "does not agree", True),
        ("index/*", ahead, "does not agree", True),
        ("models/*/weight/c/0/0", Path.unlink, "lost a chunk", False),
        ("journal/0000000001.json", Path.unlink, "hides the commits after it", False),
        ("journal/0000000001.json", cut, "is damaged", False),
    ],
)
def test_damage_is_found_and_what_can_be_made_again_is_dropped(
    opened, store, pattern, harm, cause, is_mendable
):
    assert check(store).problems == []
    harm(next(Path(store).glob(pattern)))
    (problem,) = check(store).problems
    assert cause in problem.cause and store in problem.cause
    assert ("--repair" in problem.remedy) == is_mendable
    assert check(store, repair=True).repaired == [problem.cause] * is_mendable
    assert check(store).problems == [problem] * (not is_mendable)


def test_after_a_repair_ingest_restores_the_samples(filled, clips):
    before = open_store(filled).samples()
    shutil.rmtree(Path(filled, open_store(filled).journal.latest().segments[0].name))
    done = call("check", "--store", filled)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "is gone: restore it from a backup, or run `framesift check --repair`" in done.stderr
    lacking = check(filled, repair=True).lacking
    assert ingest([str(clips)], filled).added == len(lacking) > 0
    assert open_store(filled).samples() == before
    assert call("check", "--store", filled).returncode == 0


def test_a_repair_drops_the_whole_of_a_piece_that_spans_segments(store):
    opened = made_up.filled(store, [0, 1], [1])
    shutil.rmtree(Path(store, opened.journal.known.segments[1].name))
    assert check(store, repair=True).lacking == [made_up.path(1)]
    assert made_up.contents(opened.table()) == made_up.expected([0])


def test_a_lost_network_is_found(opened, store):
    made_up.commit(opened, replace(made_up.train(opened), network="models/a.safetensors"))
    assert ["a.safetensors is gone" in found.cause for found in check(store).problems] == [True]


def test_an_interrupted_forget_is_found_and_finished(opened, store):
    source, name = made_up.source(2).id, opened.journal.known.segments[1].name
    opened.folder.write(f"stills/{made_up.sample(2, 0)}.jpg", b"pixels")
    made_up.commit(opened, Forgotten(made_up.NOW, (source,)), Retired(made_up.NOW, (name,)))
    remedies = [problem.remedy for problem in check(store).problems]
    assert remedies == [f"run `framesift forget {source}` again"] * 2
    assert forget(store, [source], None).sources == []
    assert (check(store).problems, made_up.holders(opened, 2)) == ([], [])
