import csv
from pathlib import Path

import pytest
from footage import number_in, write_video

from framesift.tasks.export import export
from framesift.tasks.ingest import ingest
from framesift.tasks.labels import import_labels
from framesift.tasks.selection import select_samples


@pytest.fixture
def picks(tmp_path, store, tiny):
    write_video(tmp_path / "in/a.mp4", 4, scene=1)
    write_video(tmp_path / "in/=b.mp4", 4, scene=2)
    ingest([str(tmp_path / "in")], store, fps=2, embedder=tiny)
    return select_samples(store, 16).samples


def test_each_still_is_the_frame_at_its_time(picks, store, tmp_path):
    result = export(store, str(tmp_path / "out"))
    numbers = [number_in((tmp_path / f"out/{pick.id}.jpg").read_bytes()) for pick in picks]
    assert numbers == [10 * pick.time for pick in picks]
    rows = list(csv.DictReader(Path(result.manifest).read_text("utf-8-sig").splitlines()))
    assert [row["id"] for row in rows] == [pick.id for pick in picks]
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_a_filled_in_manifest_imports_and_is_never_overwritten(picks, store, tmp_path):
    manifest = Path(export(store, str(tmp_path / "out")).manifest)
    manifest.write_bytes(work := manifest.read_bytes().replace(b",,", b",car,"))
    assert export(store, str(tmp_path / "out")).manifest.endswith("manifest-2.csv")
    assert manifest.read_bytes() == work
    assert import_labels(str(manifest), store).labelled == 16


def test_a_source_that_changed_or_went_is_named_and_gives_no_frame(picks, store, tmp_path):
    write_video(tmp_path / "in/a.mp4", 4, scene=3)
    (tmp_path / "in/=b.mp4").unlink()
    result = export(store, str(tmp_path / "out"))
    assert [failure.reason.split(":")[0] for failure in result.failed] == [
        "it is gone",
        "it holds another recording now",
    ]
    assert not list((tmp_path / "out").glob("*.jpg"))


def test_saved_stills_outlive_their_source(picks, store, tmp_path):
    (tmp_path / "in/a.mp4").touch()
    assert export(store, str(tmp_path / "first")).exported == 16
    (tmp_path / "in/a.mp4").unlink()
    assert export(store, str(tmp_path / "second"), "round-1").exported == 16
