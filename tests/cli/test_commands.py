import json
import os
import pty
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from command import call, free_port, result_of, start, wait_until
from footage import write_video

from framesift import open_store


def test_the_loop_by_hand(clips, tiny, any_store, tmp_path):
    env = os.environ | {"FRAMESIFT_STORE": any_store}
    assert result_of("ingest", clips, "--embedder", tiny, env=env)["added"] == 8
    picked = result_of("select", "--budget", 4, env=env)
    assert [list(pick)[:4] for pick in picked["samples"]] == [["id", "source", "time", "score"]] * 4
    done = call("export", "--to", tmp_path / "out", env=env)
    assert (done.returncode, done.stderr) == (0, "")
    stills = {path.stem for path in (tmp_path / "out").glob("*.jpg")}
    assert stills == {pick["id"] for pick in picked["samples"]}
    (tmp_path / "labels.csv").write_text("video,label\nclip-0.mp4,wet\n")
    assert result_of("label", tmp_path / "labels.csv", env=env)["labelled"] == 6
    held = result_of("status", env=env)
    assert [held[key] for key in ("sources", "samples", "labelled", "failed")] == [8, 48, 6, []]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["ingest", "nowhere"], "no file or folder"),
        (["run", "nowhere", "--budget", "5"], "no file or folder"),
        (["select", "--budget", "many"], "'many' is not a number"),
        (["run", "CLIPS", "--budget", "-3"], "'-3' is not a number"),
        (["ingest", "CLIPS", "--embedder", "mobilenet"], "made with the embedder"),
        (["run", "CLIPS", "--budget", "5", "--embedder", "mobilenet"], "made with the embedder"),
        (["run", "CLIPS", "--budget", "5", "--labels", "none.csv"], "no label file"),
        (["run", "CLIPS", "--budget", "5", "--report", "labels.csv"], "ends in .html"),
        (["ingest", "CLIPS", "--fps", "0"], "--fps must be"),
        (["select", "--budget", "5", "--strategy", "best"], "no strategy 'best'"),
        (["select", "--budget", "5", "--since", "01/02/2026"], "is not a date"),
        (["select", "--budget", "5", "--source", "nowhere"], "no source fits"),
        (["select", "--budget", "5", "--packet", "long"], "not a length of time"),
        (["release", "round-9"], "no selection"),
        (["export", "--to", "out"], "no selection yet"),
        (["select"], "--budget"),
        (["select", "--budget", "5", "--target", " "], "--target must be"),
        (["run", "CLIPS", "--budget", "5", "--target", " "], "--target must be"),
        (["label"], "or --undo"),
        (["label", "--undo"], "no import to take back"),
        (["export", "--to", "out", "--format", "YOLO"], "--format yolo needs --labelled"),
    ],
)
def test_a_wrong_call_gets_one_line_and_changes_nothing(filled, clips, tmp_path, words, cause):
    def contents():
        return {path: path.read_bytes() for path in Path(filled).rglob("*") if path.is_file()}

    before = contents()
    done = call(*[clips if w == "CLIPS" else w for w in words], "--store", filled, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert contents() == before


def test_an_unreadable_file_gets_one_line_and_stops_nothing(clips, tiny, store, tmp_path):
    inbox = shutil.copytree(clips, tmp_path / "in")
    (inbox / "bad\n.mp4").write_bytes(b"not video")
    done = call("ingest", inbox, "--store", store, "--embedder", tiny, "--json")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "bad\\n.mp4: it is not a video" in done.stderr
    assert json.loads(done.stdout)["added"] == 8


def test_a_prefect_server_that_is_not_there_gets_one_line(filled, clips):
    env = os.environ | {"PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api"}
    done = call("run", clips, "--budget", 5, "--store", filled, env=env)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "PREFECT_API_URL" in done.stderr


def test_a_terminal_shows_a_progress_bar(clips, tiny, store):
    screen, terminal = pty.openpty()
    env, shown = os.environ | {"TERM": "xterm"}, b""
    with start("ingest", clips, "--store", store, "--embedder", tiny, stderr=terminal, env=env):
        os.close(terminal)
        with suppress(OSError):  # how Linux tells that the other end has closed
            while text := os.read(screen, 4096):
                shown += text
    assert b"Embedding frames" in shown
    assert b"100%" in shown


@pytest.fixture(scope="module")
def long_job(tmp_path_factory, tiny):
    """The words of an ingest of several segments, and what one clean run of it stores."""
    folder = tmp_path_factory.mktemp("long")
    for scene in range(16):
        write_video(folder / f"in/{scene}.mp4", 8, scene=scene)
    open_store(folder / "clean", create=True).ingest(folder / "in", fps=10, embedder=tiny)
    return ["ingest", folder / "in", "--fps", 10, "--embedder", tiny], open_store(folder / "clean")


def assert_same(url, clean):
    assert open_store(url).samples() == clean.samples()
    expected = np.asarray(clean.features(), np.float32)
    np.testing.assert_allclose(open_store(url).features(), expected, atol=expected.max() / 100)


def test_an_ingest_killed_and_run_again_leaves_what_a_clean_one_does(long_job, any_store):
    words, clean = long_job
    journal = open_store(any_store, create=True).journal
    with start(*words, "--store", any_store) as process:
        wait_until(lambda: journal.latest().segments)
        process.kill()
        process.communicate(timeout=30)  # the child that does the work ends a moment later
    kept = len(open_store(any_store).samples())
    assert 0 < kept < 1280
    assert result_of(*words, "--store", any_store)["samples"] == 1280 - kept
    assert_same(any_store, clean)


def test_two_ingests_at_once_leave_what_one_does(long_job, any_store):
    words, clean = long_job
    processes = [start(*words, "--store", any_store, "--workers", count) for count in (1, 3)]
    assert [process.communicate()[1] for process in processes] == ["", ""]
    assert_same(any_store, clean)
