import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from camera import FPS, live_camera
from command import call, free_port, result_of, start, wait_until
from footage import number_in, write_video

from framesift import Store, open_store
from framesift.errors import BadValueError, SourceError, StorageError
from framesift.storage.records import Source

PASSWORD = "hunter2"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Twelve seconds, whose scene changes each second."""
    folder = tmp_path_factory.mktemp("recording")
    parts = [
        write_video(folder / f"{n}.ts", numbers=range(10 * n, 10 * n + 10), scene=n, clock=1)
        for n in range(12)
    ]
    (whole := folder / "whole.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    return whole


def stream(store, source, budget, **options):
    return Store(store, create=True).stream(source, budget, **options)


def stills(store, folder):
    open_store(store).export(folder)
    return {still.stem: number_in(still.read_bytes()) for still in folder.glob("*.jpg")}


def test_a_cut_and_a_kill_lose_no_pick_and_break_no_budget(store, tmp_path):
    journal, budget, per = open_store(store, create=True).journal, 3, 4

    def picks():
        snapshot = journal.latest()
        return [sample for round_ in snapshot.selections for sample in snapshot.picked[round_.id]]

    def until(count, process):
        wait_until(lambda: len(picks()) >= count or process.poll() is not None)

    with live_camera() as camera:
        url = f"http://admin:{PASSWORD}@127.0.0.1:{camera.server_port}/live?pwd={PASSWORD}&ch=1"
        words = ["stream", url, "--budget", f"{budget}/{per}s", "--fps", 5, "--store", store]
        with start(*words) as process:
            until(2, process)
            camera.cut()
            wait_until(lambda: len(camera.viewers) == 2 or process.poll() is not None)
            until(len(picks()) + 2, process)
            process.kill()
            first_log = "".join(process.communicate())
        before = picks()
        with start(*words, "--json") as process:
            until(len(before) + 4, process)
            process.send_signal(signal.SIGTERM)
            out, second_log = process.communicate(timeout=60)
    assert process.returncode == 0, second_log
    assert "connecting again" in first_log

    samples = json.loads(out)["samples"]
    announced = [line.split()[1] for line in first_log.splitlines() if line.startswith("Picked")]
    assert set(announced) <= set(before) < set(picks())
    assert [sample["id"] for sample in samples] == picks()
    assert len(open_store(store).samples()) == len(samples), "only the picks are kept"
    times = np.array([sample["time"] for sample in samples])
    assert (times[budget:] - times[:-budget]).min() >= per
    numbers = stills(store, tmp_path / "picks")
    shown = np.array([numbers[sample["id"]] for sample in samples]) / FPS
    assert np.ptp(shown - times) < 3, "each still is of its pick's moment"

    files = (path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert PASSWORD not in first_log + second_log + out
    assert not any(PASSWORD.encode() in data for data in files)
    assert result_of("forget", url, "--store", store)["samples"] == len(samples)


def test_a_restart_within_the_period_finds_the_budget_spent(store):
    with live_camera() as camera:
        url = f"http://127.0.0.1:{camera.server_port}/"
        rounds = [stream(store, url, "2/hour", fps=10, duration="3s").samples for _ in range(3)]
    assert [len(picks) for picks in rounds] == sorted(len(picks) for picks in rounds)
    assert 1 <= len(rounds[0]) <= len(rounds[-1]) <= 2
    assert rounds[-1][0] == rounds[0][0]


def test_a_file_gives_its_budget_once_under_the_ids_that_ingest_gives(recording, store, tmp_path):
    picks = stream(store, recording, 5, fps=2).samples
    assert len(picks) == 5
    assert stream(store, recording, 5, fps=2).samples == picks
    assert stills(store, tmp_path / "picks") == {pick.id: round(10 * pick.time) for pick in picks}
    assert open_store(store).ingest(recording, fps=2).samples == 24 - 5


def test_a_second_process_on_one_source_cannot_spend_the_budget_again(recording, store):
    with pytest.raises(StorageError, match="another process"):
        stream(store, recording, 5, fps=2, tell=lambda _: stream(store, recording, 5, fps=2))
    assert len(open_store(store).samples()) == 5


def test_a_pipe_goes_by_the_videos_own_clock(recording, store, tmp_path):
    with subprocess.Popen(["cat", recording], stdout=subprocess.PIPE) as cat:
        words = ["stream", "-", "--budget", "2/4s", "--crop", "0,0,96,96", "--store", store]
        samples = result_of(*words, stdin=cat.stdout)["samples"]
    assert 4 <= len(samples) <= 6
    assert stills(store, tmp_path / "picks") == {s["id"]: round(10 * s["time"]) for s in samples}
    (source,) = open_store(store).snapshot[Source].find()
    assert source.crop == (0, 0, 0.5, 1)


def test_a_wrong_call_or_a_silent_camera_says_why_and_shows_no_password(store, tmp_path):
    url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{free_port()}/live"
    with pytest.raises(
        SourceError, match=r"rtsp://127\.0\.0\.1:\d+/live cannot be opened.*refused"
    ):
        stream(store, url, "60/hour")
    for source, budget, cause in [
        (url, "60", "as a rate"),
        (url, "60/fortnight", "not a number of frames"),
        (str(tmp_path / "none.mp4"), "5", "No such file"),
        (str(Path(store).parent), "5", "folder"),
    ]:
        with pytest.raises(BadValueError, match=cause):
            stream(store, source, budget)
    done = call("stream", "first", url, "--budget", "1/h")
    assert (done.returncode, PASSWORD in done.stderr, "127.0.0.1" in done.stderr) == (
        2,
        False,
        True,
    )
