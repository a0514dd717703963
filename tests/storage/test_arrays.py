from pathlib import Path

import numpy as np
import pytest
import zarr

from framesift import open_store, select
from framesift.errors import StorageError
from framesift.storage import arrays
from framesift.storage import features as features_module
from framesift.storage.arrays import write_group
from framesift.storage.features import Features
from framesift.storage.files import Folder


def test_any_rows_of_any_segments_read_back(any_store, monkeypatch):
    monkeypatch.setattr(arrays, "CHUNK_BYTES", 5000)
    monkeypatch.setattr(features_module, "GAP_BYTES", 2000)
    rng, folder = np.random.default_rng(0), Folder(any_store)
    stored = rng.normal(size=(2, 5000, 3)).astype(np.float16)
    names = np.array([write_group(folder, "segments", {"features": a}) for a in stored], object)
    segments, offsets = rng.integers(2, size=40), rng.integers(5000, size=40)
    features, expected = Features(folder, 3, names, segments, offsets), stored[segments, offsets]
    np.testing.assert_array_equal(features, expected)
    np.testing.assert_array_equal(features[np.array([7, 3, 3])], expected[[7, 3, 3]])


def test_features_and_samples_line_up_and_feed_select(filled):
    store = open_store(filled)
    features, samples = store.features(), store.samples()
    assert features.shape[0] == len(samples) == 48
    assert np.asarray(features).dtype == np.float16
    assert [(Path(s.source).name, s.time) for s in samples[5:7]] == [
        ("clip-0.mp4", 5),
        ("clip-1.mp4", 0),
    ]
    assert select(features, 5).indices.tolist() == select(features.compute(), 5).indices.tolist()


def test_a_segment_is_plain_zarr(filled):
    names = open_store(filled).snapshot.segments
    groups = [zarr.open_group(Path(filled, name), mode="r") for name in names]
    assert sum(group["features"].shape[0] for group in groups) == 48
    assert groups[0]["time"][:3].tolist() == [0, 1_000_000, 2_000_000]


def test_an_empty_store_has_no_rows(store):
    opened = open_store(store, create=True)
    assert opened.samples() == []
    assert len(np.asarray(opened.features())) == 0


@pytest.mark.parametrize("chunk", ["features/c/0/0", "time/c/0"])
def test_a_lost_chunk_is_an_error_and_not_zeros(filled, chunk):
    Path(filled, next(iter(open_store(filled).snapshot.segments)), chunk).unlink()
    with pytest.raises(StorageError, match="lost a chunk"):
        np.asarray(open_store(filled).features())


def test_a_newer_format_is_refused(store):
    Folder(store).write("framesift.json", b'{"format": 99}')
    with pytest.raises(ValueError, match="has format 99"):
        open_store(store)


def test_credentials_in_a_url_are_refused_and_not_repeated():
    with pytest.raises(ValueError, match="credentials") as caught:
        open_store("s3://key:hunter2@bucket/store")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("dtype", ["float16", "float32", "int32", "int64", "uint8", "bool"])
@pytest.mark.parametrize("shape", [(0, 3), (1,), (1001,), (333, 3), (50, 2, 3)])
def test_ranges_read_as_zarr_reads_them(store, monkeypatch, dtype, shape):
    monkeypatch.setattr(arrays, "CHUNK_BYTES", 500)
    monkeypatch.setattr(arrays, "BLOCK_BYTES", 70)
    values = np.random.default_rng(0).integers(-1, 3, shape).astype(dtype)
    name = write_group(Folder(store), "segments", {"a": values})
    plain = zarr.open_array(Path(store, name, "a"), mode="r")
    for rows in (slice(None), slice(7, 300), slice(-2, None), slice(5, 5)):
        read = arrays.open_array(Folder(store), f"{name}/a").read(*rows.indices(len(values))[:2])
        np.testing.assert_array_equal(read, values[rows], strict=True)
        np.testing.assert_array_equal(read, plain[rows], strict=True)
