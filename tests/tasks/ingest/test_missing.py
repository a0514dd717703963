"""A plain ingest restores what a repair had to drop."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from footage import aged, write_video

from framesift import Store, open_store
from framesift.tasks.ingest import embedding, feature_files, pieces


def lose_and_restore(original, segment, sources, copy):
    """Return how many samples a copy of the store lost with the segment."""
    before, features = original.samples(), np.asarray(original.table().features, np.float32)
    shutil.rmtree(shutil.copytree(original.url, copy) / segment)
    opened = open_store(copy)
    repaired = opened.check(repair=True)
    lost = set(before) - set(opened.samples())
    assert repaired.lacking == opened.check().lacking == sorted({at.source for at in lost})
    restored = opened.ingest(sources)
    assert (restored.samples, restored.failed, opened.samples()) == (len(lost), [], before)
    np.testing.assert_allclose(opened.table().features, features, rtol=0.05, atol=0.01)
    checked = opened.check()
    assert (checked.lacking, checked.problems) == ([], [])
    assert opened.ingest(sources).samples == 0
    return len(lost)


@pytest.mark.parametrize("is_reembedded", [False, True])
def test_clips_come_back_at_every_rate(tmp_path, store, tiny, monkeypatch, is_reembedded):
    monkeypatch.setattr(pieces, "PIECE_SECONDS", 2)
    monkeypatch.setattr(embedding, "SEGMENT_ROWS", 5)
    for scene, name in enumerate(["bus/a.mp4", "car/b.h264", "car/c.mp4"]):
        write_video(tmp_path / "in" / name, 4, scene=scene)
    opened = Store(store, create=True)
    for fps in (1, 2):
        opened.ingest(tmp_path / "in", fps=fps, embedder=tiny, folder_labels=True)
    opened.label({opened.samples()[1].id: "tram"}, replace=True)
    if is_reembedded:
        opened.reembed(shutil.copytree(tiny, tmp_path / "other"))
    assert [at.label for at in opened.samples()] == ["bus", "tram"] + ["bus"] * 6 + ["car"] * 16
    lost = [
        lose_and_restore(opened, segment, tmp_path / "in", tmp_path / Path(segment).name)
        for segment in opened.snapshot.segments
    ]
    assert (len(lost) > 2, sum(lost)) == (True, 24)


def test_a_file_of_features_gets_its_middle_back(tmp_path, store, monkeypatch):
    monkeypatch.setattr(feature_files, "BLOCK_VALUES", 12)
    rows = np.random.default_rng(0).normal(size=(12, 3))
    np.savez(file := tmp_path / "a.npz", x=rows, y=np.arange(12) % 5)
    (opened := Store(store, create=True)).ingest(aged(file))
    assert [at.label for at in opened.samples()] == [str(row % 5) for row in range(12)]
    _, middle, _ = (part.segment for part in opened.snapshot.parts_of(None))
    assert lose_and_restore(opened, middle, file, tmp_path / "copy") == 4
