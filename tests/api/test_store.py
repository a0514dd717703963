import pickle
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from footage import number_in, write_video

from framesift import open_store
from framesift.errors import BadValueError

LOOP = """
import gc, logging, os, sys, warnings
import framesift, torch

def settings():
    process = gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), sys.getswitchinterval()
    numerics = torch.get_num_threads(), torch.is_grad_enabled(), torch.get_rng_state().tolist()
    return process, numerics, logging.root.level, logging.root.handlers[:], os.getcwd()

clips, embedder, url = sys.argv[1:]
before, store = settings(), framesift.open_store(url, create=True)
store.ingest(clips, embedder=embedder)
picks = store.select(16, per_source=2).samples
store.label({pick.id: "ab"[int(pick.source[-5]) % 2] for pick in picks})
store.train(), store.predict(), store.export(url + "-out"), store.status()
store.compact(), store.check()
assert settings() == before
"""


def test_the_loop_prints_nothing_and_changes_no_setting(clips, tiny, store):
    command = [sys.executable, "-c", LOOP, clips, tiny, store]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_an_image_is_the_frame_of_its_sample(filled):
    store = open_store(filled)
    sample = store.samples()[9]
    assert number_in(np.asarray(store.image(sample.id))) == 10 * sample.time
    for wrong in ("clip-1.mp4", sample.id[:-1] + "7"):
        with pytest.raises(BadValueError, match="no sample has the id"):
            store.image(wrong)


def test_picks_show_their_stills_in_a_notebook_and_names_stay_text(tmp_path, store, tiny):
    opened = open_store(store, create=True)
    opened.ingest(write_video(tmp_path / "<b>&.mp4"), embedder=tiny)
    picks = opened.select(3)
    page = picks._repr_html_().replace("<br>", "").replace('alt="">', "/>")
    figures = ElementTree.fromstring(page)
    assert [figure.find("img").get("src")[:15] for figure in figures] == ["data:image/jpeg"] * 3
    assert all(figure.find("figcaption").text.startswith("<b>&.mp4") for figure in figures)
    assert pickle.loads(pickle.dumps(picks)) == picks


def test_a_store_is_made_only_if_asked(tmp_path):
    with pytest.raises(BadValueError, match="there is no store"):
        open_store(tmp_path / "store")
    assert list(tmp_path.iterdir()) == []
