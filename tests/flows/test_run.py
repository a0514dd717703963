import os
import signal
import sqlite3
import sys
from collections import defaultdict
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest
from command import call, free_port, is_alive, result_of, serving, start, wait_until
from detectors import write_constant_detector
from distributed import Client, LocalCluster, get_task_stream
from stores import made_up_store, scenes
from streets import write_labels, write_street

from framesift import open_store
from framesift.storage.files import Folder
from framesift.tasks.select.shortlist import LEAST_FRAMES

pytestmark = pytest.mark.xdist_group("run")


def last(column, table):
    with closing(sqlite3.connect(Path(os.environ["PREFECT_HOME"], "prefect.db"))) as database:
        return database.execute(f"select {column} from {table} order by created").fetchall()[-1][0]


def is_running():
    with suppress(sqlite3.Error, IndexError):
        return last("state_type", "flow_run") == "RUNNING"
    return False


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local) as client,
    ):
        yield client


def run_watching(cluster, *words, **options):
    """Return the command's result, and the workers that ran each kind of job."""
    with get_task_stream(cluster) as stream:
        result = result_of("run", *words, "--scheduler", cluster.scheduler.address, **options)
    workers = defaultdict(set)
    for job in stream.data:
        workers[job["key"].partition("-")[0]].add(job["worker"])
    return result, workers


def test_the_demo_ends_by_naming_its_report_and_prints_no_logs(tmp_path):
    done = call("demo", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("\n") == 1
    assert "synthetic" in done.stderr
    reports = [line for line in done.stdout.splitlines() if line.startswith("Report: ")]
    *_, report, following = done.stdout.splitlines()
    assert (report, following[:30]) == (reports[-1], "Next: framesift export round-2")
    page, of_boxes = (Path(line.removeprefix("Report: ")).read_text("utf-8") for line in reports)
    assert "simulated errors" in of_boxes
    assert "out of 100" in of_boxes
    assert of_boxes.partition("best first")[2].count("data:image/jpeg") == 12
    assert all(f" {rare}, of which" in of_boxes for rare in ("ambulance", "pedestrian"))
    assert "synthetic" in page
    picks = page.partition("best first")[2].partition("<h2")[0]
    assert picks.count("data:image/jpeg") == 50
    assert all(f">{rare}<" in picks for rare in ("ambulance", "bus", "pedestrian", "truck"))
    assert last("state_type", "flow_run") == "COMPLETED"
    assert last("state_type", "task_run") == "COMPLETED"
    assert "12 of 720 frames" in last("data", "artifact")
    assert not (tmp_path / "framesift-store").exists()


def test_it_uses_a_users_prefect_server_dask_cluster_and_bucket(cluster, s3, clips, tiny):
    port, store = free_port(), "s3://bucket/run"
    api = f"http://127.0.0.1:{port}/api"
    server = [sys.executable, "-m", "prefect", "server", "start", "--no-ui", "--port", port]
    words = [clips, "--budget", 7, "--fps", 10, "--embedder", tiny, "--store", store]
    words += ["--strategy", "rd-dpp"]
    with serving(server, port):
        result, workers = run_watching(cluster, *words, env=os.environ | {"PREFECT_API_URL": api})
        newest = {"sort": "CREATED_DESC", "limit": 1}
        (artifact,) = httpx.post(f"{api}/artifacts/filter", json=newest).json()
        flow_run = httpx.get(f"{api}/flow_runs/{artifact['flow_run_id']}").json()
    assert "7 of 480 frames" in artifact["data"]
    assert flow_run["state_type"] == "COMPLETED"
    assert len(workers["embed_pieces"]) == len(workers["score_coding_rate"]) == 2
    assert result["report"] == f"{store}/reports/round-1.html"
    assert b"has a label yet" in Folder(store).read("reports/round-1.html")
    assert all(Folder(store).size(f"stills/{pick['id']}.jpg") for pick in result["samples"])


def test_the_ucsd_clips_give_fifty_picks_and_a_curve_from_two_workers(cluster, ucsd, store):
    labels = ucsd.with_name("ucsd-traffic-labels.csv")
    words = [ucsd, "--budget", 50, "--labels", labels, "--store", store]
    result, workers = run_watching(cluster, *words)
    assert (result["added"], len({pick["id"] for pick in result["samples"]})) == (254, 50)
    assert len(workers["embed_pieces"]) == len(workers["score_novelty"]) == 2
    assert result["curves"]["auto"]["accuracy"][-1] > 100 * 165 / 254, "the commonest class's share"
    assert result["gains"]["strategies"]["auto"]["points"] >= 2
    assert "random picks on average" in Path(result["report"]).read_text("utf-8")


def test_training_and_federated_rounds_are_flow_runs_with_artifacts(cluster, store):
    opened = made_up_store(
        store, scenes(0, 12, 5, camera="north") | scenes(1, 12, 5, camera="south")
    )
    light = {sample.id: "night" if sample.time else "day" for sample in opened.samples()}
    opened.label(light, target="light")
    where = ["--target", "light", "--store", store, "--scheduler", cluster.scheduler.address]
    with get_task_stream(cluster) as stream:
        federated = result_of("federate", "--budget", 4, "--rounds", 2, "--aggregate", *where)
        assert "Global, stream" in last("data", "artifact")
        trained = result_of("train", "--flow", *where)
        assert "How good is the model?" in last("data", "artifact")
    words = ["--strategy", "margin,dpp", "--source", "north", "--budget", 4, "--seeds", 2]
    evaluated = result_of("evaluate", "--flow", *words, *where)
    assert (evaluated["model"], list(evaluated["curves"])) == (None, ["margin", "dpp", "random"])
    assert evaluated["test"]["classes"] == trained["model"]["classes"] == ["day", "night"]
    assert "simulated on 60 labelled frames" in last("data", "artifact")
    weights = next(Path(store).glob("reports/federated-*/global.safetensors"))
    assert b"night" in weights.read_bytes()
    assert federated["clients"]["south"]["labels"] == [4, 8]
    assert trained["model"]["version"] == 1
    assert len({job["worker"] for job in stream.data if job["key"].startswith("simulate")}) == 2
    assert sum(job["key"].startswith("take_turn") for job in stream.data) == 4


def test_a_run_for_boxes_detects_on_a_shortlist_as_a_task_of_its_own(
    cluster, tiny, store, tmp_path
):
    truth = write_street(tmp_path / "images", frames=150)
    labels = write_labels(tmp_path / "boxes.csv", truth, list(truth)[:10])
    left, top, right, bottom = np.array([box[1:] for box in truth["000.png"]]).T / 3
    places = [(left + right) / 2, 14 + (top + bottom) / 2, right - left, bottom - top]
    found = [*places, np.full(len(left), 0.9), np.zeros(len(left))]
    names = {"task": "detect", "names": {0: "car", 1: "bus"}}
    detector = write_constant_detector(tmp_path / "own.onnx", np.array(found), **names)
    words = [tmp_path / "images", "--target", "boxes", "--budget", 5, "--labels", labels]
    words += ["--detector", detector, "--favour", "bus", "--embedder", tiny, "--store", store]
    result, _ = run_watching(cluster, *words)
    assert (len(result["samples"]), result["stream"], result["curves"]) == (5, [], {})
    assert result["model"]["target"] == "boxes"
    segments = open_store(store).snapshot.object_segments
    assert {segment.detector for segment in segments} == {str(detector)}
    assert sum(segment.frames for segment in segments) == LEAST_FRAMES + 10
    assert "detect_ahead" in last("group_concat(name)", "task_run")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--predictions", "none.csv"], "--predictions needs --target boxes"),
        (["--predictions", "none.csv", "--target", "boxes"], "no file of predictions"),
    ],
)
def test_wrong_options_for_boxes_are_refused_before_a_store_is_made(tmp_path, words, complaint):
    done = call("run", tmp_path, "--budget", 5, *words, cwd=tmp_path)
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
    assert list(tmp_path.iterdir()) == []


def test_each_target_of_a_run_has_its_own_round_and_model(cluster, filled, clips, tmp_path):
    labels, results = tmp_path / "labels.csv", {}
    for target, names in {"weather": ["dry", "wet"], "Traffic": ["free", "jam"]}.items():
        rows = "".join(f"clip-{n}.mp4,{names[n % 2]}\n" for n in range(6))
        labels.write_text(f"video,label\n{rows}")
        words = [clips, "--budget", 48, "--labels", labels, "--target", target, "--store", filled]
        results[target.lower()], _ = run_watching(cluster, *words)
    for target, result in results.items():
        assert (result["target"], result["model"]["target"]) == (target, target)
        assert len(result["samples"]) == 48, "the other target's picks are still on offer"
        assert open_store(filled).status(target=target).model.classes == result["model"]["classes"]
    assert [r["model"]["classes"] for r in results.values()] == [["dry", "wet"], ["free", "jam"]]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_its_own_servers_keep_to_loopback_and_end_with_it(clips, store, ending):
    journal = open_store(store, create=True).journal
    words = ["run", clips, "--budget", 5, "--fps", 10, "--store", store]
    # A runner that was started in the background hands on an ignored SIGINT.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with start(*words, start_new_session=True, preexec_fn=heed) as process:
        wait_until(
            lambda: (journal.latest().segments and is_running()) or process.poll() is not None
        )
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]
        sockets = [socket for member in family for socket in member.net_connections()]
        (os.killpg if ending == signal.SIGINT else os.kill)(process.pid, ending)
        _, errors = process.communicate(timeout=60)
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}
    wait_until(lambda: not any(map(is_alive, family)), 20)
    if ending == signal.SIGINT:
        assert (process.returncode, errors.count("\n")) == (130, 1), errors
        assert last("state_type", "flow_run") == "CRASHED"
