import csv
from pathlib import Path

import av
import pytest
from footage import number_in, write_video

from framesift import open_store
from framesift.tasks.export import export
from framesift.tasks.ingest import ingest
from framesift.tasks.labels import import_labels
from framesift.tasks.picks import release
from framesift.tasks.request import Request
from framesift.tasks.selection import select_samples


@pytest.fixture
def picks(tmp_path, store, tiny):
    write_video(tmp_path / "in/a.mp4", 4, scene=1)
    write_video(tmp_path / "in/=b.mp4", 4, scene=2)
    ingest([str(tmp_path / "in")], store, fps=2, embedder=tiny)
    return select_samples(store, Request("16")).samples


def test_each_still_is_the_frame_at_its_time(picks, store, tmp_path):
    result = export(store, str(tmp_path / "out"))
    numbers = [number_in((tmp_path / f"out/{pick.id}.jpg").read_bytes()) for pick in picks]
    assert numbers == [10 * pick.time for pick in picks]
    rows = list(csv.DictReader(Path(result.manifest).read_text("utf-8-sig").splitlines()))
    assert [row["id"] for row in rows] == [pick.id for pick in picks]
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_a_filled_in_manifest_imports_and_is_never_overwritten(picks, store, tmp_path):
    manifest = Path(export(store, str(tmp_path / "out")).manifest)
    manifest.write_bytes(work := manifest.read_bytes().replace(b".jpg,,", b".jpg,car,"))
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


@pytest.mark.parametrize("packet", [None, "2s"])
def test_the_export_of_a_budget_in_bytes_fits_it_and_fills_it(filled, tmp_path, packet):
    select_samples(filled, Request("60kB", packet=packet))
    result = export(filled, str(tmp_path / "out"))
    assert result.bytes == sum(path.stat().st_size for path in (tmp_path / "out").iterdir())
    assert 48_000 < result.bytes <= 60_000


def test_packets_are_exported_as_clips_of_their_own_frames_and_labelled_whole(
    tmp_path, store, tiny
):
    write_video(tmp_path / "in/a.mp4", 14, sideways=True)
    ingest([str(tmp_path / "in")], store, embedder=tiny)
    picks = select_samples(store, Request("9", "rd-dpp", packet="5s")).samples
    assert sorted((pick.time, pick.end) for pick in picks) == [(0, 5), (5, 10), (10, 15)]
    assert select_samples(store, Request("1")).pool == 0
    manifest = Path(export(store, str(tmp_path / "out")).manifest)
    for pick in picks:
        with av.open(tmp_path / f"out/{pick.id}.mp4") as clip:
            frames = [(f.time, number_in(f.to_ndarray(format="rgb24"))) for f in clip.decode()]
        numbers = range(int(10 * pick.time), min(140, int(10 * pick.end)))
        assert frames == [(pytest.approx(n / 10 - pick.time), n) for n in numbers]
    manifest.write_bytes(manifest.read_bytes().replace(b".mp4,,", b".mp4,jam,", 1))
    import_labels(str(manifest), store)
    labelled = [sample.time for sample in open_store(store).samples() if sample.label]
    assert labelled == [time for time in range(14) if picks[0].time <= time < picks[0].end]
    assert release(store, "round-1").kept == 1
