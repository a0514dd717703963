"""What format 1 stored opens whole. `format_1/write.py` made the store, with that version."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import count
from pathlib import Path
from uuid import uuid4
from zipfile import ZipFile

import msgspec
import numpy as np
import pytest
from read_only import call_read_only

from framesift import StreamSampler, open_store
from framesift.errors import DamageError
from framesift.storage.commits import commit_name, journal_length
from framesift.storage.files import Folder

with ZipFile(Path(__file__).with_name("format_1") / "kept.zip") as archive:
    KEPT = {at.filename: archive.read(at) for at in archive.infolist() if not at.is_dir()}
FILES = {name.removeprefix("store/"): data for name, data in KEPT.items() if "store/" in name}
READ = json.loads(KEPT["read.json"])
SAMPLE = READ["samples"][0]["id"]


class Killed(BaseException):
    pass


def unpacked(url):
    for name, data in FILES.items():
        Folder(url).write(name, data)
    return url


def as_json(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def assert_whole(url):
    store = open_store(url)
    table, of_boxes = store.table("classes"), store.table("boxes")
    assert as_json(store.samples(target="classes")) == READ["samples"]
    np.testing.assert_array_equal(store.features(), np.load(BytesIO(KEPT["features.npy"])))
    assert as_json({table.id_of(row): at for row, at in of_boxes.boxes.items()}) == READ["boxes"]
    rounds = {at.id: store.snapshot.picks(at.id) for at in store.snapshot.selections}
    assert as_json(rounds) == READ["rounds"]
    assert table.held_out().tolist() == READ["held_out"]
    assert sorted(table.taken().tolist()) == READ["taken"]
    status = as_json(store.status(target="classes"))
    for field in READ["status"].keys() - {"store", "next"}:
        assert status[field] == READ["status"][field], field
    predicted = csv.DictReader(KEPT["predictions.csv"].decode("utf-8-sig").splitlines())
    assert [
        (row["id"], row["prediction"], pytest.approx(float(row["confidence"]), abs=2e-4))
        for row in predicted
    ] == [
        (row["id"], row["prediction"], row["confidence"])
        for row in store.predict(target="classes").to_pylist()
    ]
    assert store.check().problems == []


def write_and_undo(url, name="wet"):
    open_store(url).label({SAMPLE: name}, target=name)
    assert open_store(url).samples(target=name)[0].label == name
    open_store(url).label(undo=True, target=name)


def test_it_is_read_as_it_is_and_moves_at_its_first_write(any_store):
    folder = Folder(unpacked(any_store))
    assert_whole(any_store)
    assert json.loads(folder.read("framesift.json")) == {"format": 1}
    write_and_undo(any_store)
    assert json.loads(folder.read("framesift.json"))["format"] == 2
    assert_whole(any_store)
    open_store(any_store).compact(grace=0)
    assert_whole(any_store)


def test_the_loop_goes_on_where_it_was(store):
    opened = open_store(unpacked(store))
    picks = opened.select(5)
    taken = {READ["samples"][row]["id"] for row in READ["taken"]}
    assert (picks.selection, taken & {pick.id for pick in picks.samples}) == ("round-5", set())
    assert opened.train().model.version == 2
    assert list(opened.classes(target="boxes").classes)[:2] == ["car", "van"]
    opened.label(undo=True)
    assert opened.status().samples == len(READ["samples"])


def test_a_move_that_is_killed_at_any_write_loses_nothing(tmp_path, monkeypatch):
    put = Folder._put
    for allowed in count():
        url, writes = unpacked(tmp_path / uuid4().hex), count()

        def put_until_killed(*args, allowed=allowed, writes=writes):
            if next(writes) >= allowed:
                raise Killed
            put(*args)

        with monkeypatch.context() as patch:
            patch.setattr(Folder, "_put", put_until_killed)
            try:
                open_store(url).label({SAMPLE: "dry"}, target="dry")
                break
            except Killed:
                pass
        assert_whole(url)
        write_and_undo(url, "dry")
        assert_whole(url)
    assert allowed > 10


def test_several_moves_at_once_lose_nothing(any_store):
    stores, names = [open_store(unpacked(any_store)) for _ in range(3)], ["a", "b", "c"]
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda at, name: at.label({SAMPLE: name}, target=name), stores, names))
    for name in names:
        assert open_store(any_store).label(undo=True, target=name).annotations == 1
    assert_whole(any_store)


def test_a_label_that_the_old_version_commits_during_the_move_is_kept(store, monkeypatch):
    folder, create = Folder(unpacked(store)), Folder.create
    labels = [{"source": SAMPLE[:16], "name": "late", "sample": SAMPLE}]
    record = {"type": "labels", "created": "2027-01-01T00:00:00Z", "file": "f", "labels": labels}

    def lose_the_race(*args):
        monkeypatch.setattr(Folder, "create", create)
        commit = json.dumps({"nonce": "", "records": [record]}).encode()
        assert folder.create(commit_name(journal_length(folder)), commit)
        return create(*args)

    monkeypatch.setattr(Folder, "create", lose_the_race)
    write_and_undo(store)
    assert open_store(store).samples()[0].label == "late"


def test_the_move_gives_the_old_chunks_checksums(store):
    write_and_undo(unpacked(store))
    chunk = next(Path(store).glob("segments/*/features/c/0/0"))
    chunk.write_bytes(b"\1" + chunk.read_bytes()[:-1])
    assert "checksum" in open_store(store).check().problems[0].cause


def test_a_store_with_a_commit_missing_is_not_moved(store):
    Path(unpacked(store), commit_name(20)).unlink()
    with pytest.raises(DamageError, match=r"0000000020\.json is gone"):
        open_store(store).select(1)
    assert Folder(store).read("framesift.json") == FILES["framesift.json"]


def test_a_read_only_store_is_read(store, tmp_path):
    status = json.loads(call_read_only(unpacked(store), "status", "--json").stdout)
    assert status["classes"] == READ["status"]["classes"]
    done = call_read_only(store, "export", "round-2", "--to", tmp_path / "out", "--json")
    assert json.loads(done.stdout)["exported"] == len(READ["rounds"]["round-2"])
    done = call_read_only(store, "select", "--budget", 1)
    assert (done.returncode, "Read-only file system" in done.stderr) == (1, True)


def test_a_saved_sampler_decides_as_it_would_have(tmp_path):
    (tmp_path / "sampler.npz").write_bytes(KEPT["sampler.npz"])
    sampler = StreamSampler.load(tmp_path / "sampler.npz")
    rows = np.random.default_rng(0).normal(size=(400, 8))[200:]
    assert [bool(sampler.offer(row)) for row in rows] == READ["decisions"]
