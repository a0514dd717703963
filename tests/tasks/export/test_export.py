import csv
import json
import re
from pathlib import Path
from uuid import uuid4
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from footage import aged, number_in, write_video
from holding import hold_out
from read_only import call_read_only

from framesift import open_store
from framesift.formats.delimited import csv_bytes


@pytest.fixture
def picks(tmp_path, store, tiny):
    write_video(tmp_path / "in/a.mp4", 4, scene=1)
    write_video(tmp_path / "in/=b.mp4", 4, scene=2)
    open_store(store, create=True).ingest(tmp_path / "in", fps=2, embedder=tiny)
    return open_store(store).select(16).samples


def test_each_still_is_the_frame_at_its_time(picks, store, tmp_path):
    result = open_store(store).export(tmp_path / "out")
    numbers = [number_in((tmp_path / f"out/{pick.id}.jpg").read_bytes()) for pick in picks]
    assert numbers == [10 * pick.time for pick in picks]
    rows = list(csv.DictReader(Path(result.manifest).read_text("utf-8-sig").splitlines()))
    assert [row["id"] for row in rows] == [pick.id for pick in picks]
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_a_filled_in_manifest_imports_and_is_never_overwritten(picks, store, tmp_path):
    manifest = Path(open_store(store).export(tmp_path / "out").manifest)
    manifest.write_bytes(work := manifest.read_bytes().replace(b".jpg,,", b".jpg,car,"))
    assert open_store(store).export(tmp_path / "out").manifest.endswith("manifest-2.csv")
    assert manifest.read_bytes() == work
    assert open_store(store).label(manifest).labelled == 16


def test_a_still_that_someone_edited_is_never_overwritten(picks, store, tmp_path):
    open_store(store).export(tmp_path / "out")
    (still := tmp_path / f"out/{picks[0].id}.jpg").write_bytes(edited := still.read_bytes() + b"!")
    assert open_store(store).export(tmp_path / "out").exported == 16
    assert still.read_bytes() == edited


def test_a_read_only_store_exports(picks, store, tmp_path):
    open_store(store).label({picks[0].id: "car"})
    for name, options, stills in [("round", [], 16), ("set", ["--labelled"], 1)]:
        done = call_read_only(store, "export", "--to", tmp_path / name, *options)
        assert done.returncode == 0, done.stderr
        assert len(list((tmp_path / name).rglob("*.jpg"))) == stills


def test_a_source_that_changed_or_went_is_named_and_gives_no_frame(picks, store, tmp_path):
    write_video(tmp_path / "in/a.mp4", 4, scene=3)
    (tmp_path / "in/=b.mp4").unlink()
    result = open_store(store).export(tmp_path / "out")
    assert [failure.reason.split(":")[0] for failure in result.failed] == [
        "it is gone",
        "it holds another recording now",
    ]
    assert not list((tmp_path / "out").glob("*.jpg"))


def test_saved_stills_outlive_their_source(picks, store, tmp_path):
    (tmp_path / "in/a.mp4").touch()
    assert open_store(store).export(tmp_path / "first").exported == 16
    (tmp_path / "in/a.mp4").unlink()
    assert open_store(store).export(tmp_path / "second", "round-1").exported == 16


@pytest.mark.parametrize("packet", [None, "2s"])
def test_the_export_of_a_budget_in_bytes_fits_it_and_fills_it(filled, tmp_path, packet):
    open_store(filled).select("60kB", packet=packet)
    result = open_store(filled).export(tmp_path / "out")
    assert result.bytes == sum(path.stat().st_size for path in (tmp_path / "out").iterdir())
    assert 48_000 < result.bytes <= 60_000


def test_packets_are_exported_as_clips_of_their_own_frames_and_labelled_whole(
    tmp_path, store, tiny
):
    write_video(tmp_path / "in/a.mp4", 14, sideways=True)
    open_store(store, create=True).ingest(tmp_path / "in", embedder=tiny)
    picks = open_store(store).select(9, strategy="rd-dpp", packet="5s").samples
    assert sorted((pick.time, pick.end) for pick in picks) == [(0, 5), (5, 10), (10, 15)]
    assert open_store(store).select(1).pool == 0
    manifest = Path(open_store(store).export(tmp_path / "out").manifest)
    for pick in picks:
        with av.open(tmp_path / f"out/{pick.id}.mp4") as clip:
            frames = [(f.time, number_in(f.to_ndarray(format="rgb24"))) for f in clip.decode()]
        numbers = range(int(10 * pick.time), min(140, int(10 * pick.end)))
        assert frames == [(pytest.approx(n / 10 - pick.time), n) for n in numbers]
    manifest.write_bytes(manifest.read_bytes().replace(b".mp4,,", b".mp4,jam,", 1))
    open_store(store).label(manifest)
    labelled = [sample.time for sample in open_store(store).samples() if sample.label]
    assert labelled == [time for time in range(14) if picks[0].time <= time < picks[0].end]
    assert open_store(store).release("round-1").kept == 1


ODD = '=<b>"wet"\n& dark'


@pytest.fixture
def trained(filled, tmp_path):
    (tmp_path / "labels.csv").write_bytes(
        csv_bytes([["video", "label"], ["clip-0", ODD], ["clip-1", "dry"]])
    )
    open_store(filled).label(tmp_path / "labels.csv")
    open_store(filled).train()
    open_store(filled).select(48, strategy="random")
    return filled


def test_with_no_classes_yet_each_tool_lets_people_type_one(picks, store, tmp_path):
    tasks, config = open_store(store).export(tmp_path / "a b", format="label-studio").documents
    assert [tag.tag for tag in ElementTree.parse(config).getroot()] == ["Image", "TextArea"]
    first = json.loads(Path(tasks).read_text())[0]
    assert first.keys() == {"data"}
    assert first["data"]["image"] == f"/data/local-files/?d=a%20b/{picks[0].id}.jpg"
    result = open_store(store).export(tmp_path / "a b", format="cvat", classes=["Wet", ""])
    images, labels = result.documents
    assert [one["name"] for one in json.loads(Path(labels).read_text())] == ["wet", "new class"]
    sizes = {
        (image.get("name"), image.get("width"), image.get("height"), len(image))
        for image in ElementTree.parse(images).iter("image")
    }
    assert sizes == {(f"{pick.id}.jpg", "192", "96", 0) for pick in picks}


def test_pre_labels_are_the_models_guesses_and_do_not_come_back_as_labels(trained, tmp_path):
    known = {sample.id: sample.label for sample in open_store(trained).samples() if sample.label}
    tasks, config = open_store(trained).export(tmp_path / "out", format="label-studio").documents
    choices = [choice.get("value") for choice in ElementTree.parse(config).iter("Choice")]
    assert choices == [ODD, "dry"]
    guessed = {
        task["data"]["sample_id"]: task["predictions"][0]["result"][0]["value"]["choices"][0]
        for task in json.loads(Path(tasks).read_text())
    }
    assert known.items() < guessed.items()
    with pytest.raises(ValueError, match="no row with a label"):
        open_store(trained).label(tasks)
    annotations, _ = open_store(trained).export(tmp_path / "out", format="cvat").documents
    result = open_store(trained).label(annotations)
    assert (result.labelled, len(result.unmatched)) == (0, 48)
    assert open_store(trained).label(annotations, accept_guesses=True).as_guessed == 48
    assert {sample.id: sample.label for sample in open_store(trained).samples()} == guessed


def test_a_test_set_gets_no_pre_labels(trained, tmp_path):
    hold_out(trained, open_store(trained).samples()[0].id)
    for format in ("label-studio", "cvat"):
        result = open_store(trained).export(tmp_path / format, format=format)
        assert (result.exported, result.guessed) == (1, 0)
        assert not re.search("guess|prediction|<tag", Path(result.documents[0]).read_text())


def test_an_export_to_s3_points_label_studio_there_and_reads_back(picks, store, s3):
    to = f"s3://bucket/{uuid4().hex}"
    result = open_store(store).export(to, format="label-studio")
    tasks = json.loads(s3.cat(result.documents[0]))
    assert number_in(s3.cat(tasks[3]["data"]["image"])) == 10 * picks[3].time
    s3.pipe(result.manifest, s3.cat(result.manifest).replace(b".jpg,,", b".jpg,car,"))
    assert open_store(store).label(to).labelled == 16
    for _ in range(2):
        assert (
            open_store(store).export(f"{to}/set", labelled=True).exported
            == len(s3.ls(f"{to}/set/car"))
            == 16
        )


def test_a_clip_that_is_labelled_in_label_studio_labels_its_packet(filled, tmp_path):
    (pick,) = open_store(filled).select(1, packet="2s").samples
    tasks = Path(open_store(filled).export(tmp_path / "out", format="label-studio").documents[0])
    (task,) = json.loads(tasks.read_text())
    task["annotations"] = [{"result": [{"from_name": "new_label", "value": {"text": ["jam"]}}]}]
    tasks.write_text(json.dumps([task]))
    open_store(filled).label(tasks)
    labelled = [(one.source, one.time) for one in open_store(filled).samples() if one.label]
    assert labelled == [(pick.source, pick.time), (pick.source, pick.time + 1)]


def test_rows_of_features_are_exported_as_a_manifest_alone(store, tmp_path):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).normal(size=(9, 4)))
    open_store(store, create=True).ingest(aged(tmp_path / "rows.npy"))
    picked = open_store(store).select(3).samples
    with pytest.raises(ValueError, match="no pictures"):
        open_store(store).export(tmp_path / "out", format="cvat")
    manifest = Path(open_store(store).export(tmp_path / "out").manifest)
    assert list((tmp_path / "out").iterdir()) == [manifest]
    manifest.write_bytes(manifest.read_bytes().replace(b"\n,,", b"\n,car,"))
    open_store(store).label(manifest)
    assert {one.id for one in open_store(store).samples() if one.label} == {p.id for p in picked}
    assert open_store(store).export(tmp_path / "set", labelled=True).exported == 3


def test_a_source_that_moved_is_found_once_it_is_ingested_there(picks, store, tmp_path):
    (tmp_path / "in").rename(tmp_path / "moved")
    open_store(store, create=True).ingest(tmp_path / "moved", fps=2)
    assert open_store(store).export(tmp_path / "out").failed == []
    assert number_in((tmp_path / f"out/{picks[5].id}.jpg").read_bytes()) == 10 * picks[5].time
