from functools import partial

import numpy as np
import pytest
from footage import write_video
from sources import write_image

from framesift import Store, open_store
from framesift.errors import SourceError
from framesift.execution.workers import Threads
from framesift.tasks.ingest import reembed as reembed_module
from framesift.tasks.select.picks import Pick
from framesift.tasks.select.stills import encode_picks


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    import timm
    import torch

    torch.manual_seed(1)
    folder = tmp_path_factory.mktemp("other")
    timm.models.save_for_hf(timm.create_model("test_resnet"), folder, safe_serialization=True)
    return str(folder)


@pytest.fixture
def fill(tmp_path):
    write_video(tmp_path / "in/bus/a.mp4", 3)
    write_video(tmp_path / "in/bus/b.h264", 2, scene=1)
    write_image(tmp_path / "in/car/c.png", scene=2)
    setup = {"crop": "0,0,0.5,1", "source_fps": 5, "folder_labels": True}

    def fill(store, embedder):
        ingest = partial(Store(store, create=True).ingest, tmp_path / "in", embedder=embedder)
        return sum(ingest(fps=fps, **setup).samples for fps in (2, 3))

    return fill


def pieces(store):
    return {part.piece for part in open_store(store).snapshot.parts_of(None)}


def features(store):
    return np.asarray(open_store(store).table().features, np.float32)


def test_the_store_becomes_what_the_new_embedder_would_have_made(fill, store, tiny, other):
    fill(store, tiny), fill(f"{store}-new", other)
    before, done = open_store(store).samples(), pieces(store)
    assert open_store(store).reembed(other).samples == len(before)
    assert open_store(store).samples() == before
    assert pieces(store) == done
    np.testing.assert_allclose(features(store), features(f"{store}-new"), rtol=0.05, atol=0.01)
    assert fill(store, None) == 0


def test_a_source_that_is_gone_needs_its_stills(tmp_path, fill, store, tiny, other):
    fill(store, tiny)
    opened, before = open_store(store), features(store)
    image = opened.samples()[-1]
    data = (tmp_path / "in/car/c.png").read_bytes()
    (tmp_path / "in/car/c.png").unlink()
    with pytest.raises(SourceError, match=r"c\.png would be lost"):
        open_store(store).reembed(other)
    assert np.array_equal(features(store), before)
    (tmp_path / "in/car/c.png").write_bytes(data)
    encode_picks(opened.snapshot, [Pick(image.id, image.source, 0)], Threads())
    (tmp_path / "in/car/c.png").unlink()
    assert open_store(store).reembed(other).from_stills == 1
    assert open_store(store).samples()[-1] == image


def test_what_is_ingested_meanwhile_moves_too(tmp_path, fill, store, tiny, other, monkeypatch):
    count, embed_all = fill(store, tiny), reembed_module.embed_all

    late = write_image(tmp_path / "late.png", scene=7)

    def with_a_rival(*args):
        open_store(store).ingest(late)
        return embed_all(*args)

    monkeypatch.setattr(reembed_module, "embed_all", with_a_rival)
    assert open_store(store).reembed(other).samples == count + 1
