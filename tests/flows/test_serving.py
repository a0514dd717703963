"""One bucket, one Dask cluster and one `serve`, started as an operator would. In order."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from uuid import uuid4

import httpx
import psutil
import pytest
import yaml
from botocore.session import get_session
from command import call, free_port, is_alive, is_listening, start, wait_until
from distributed import Client
from footage import write_video

from framesift import open_store

ROOT = Path(__file__).parents[2]
INBOX, STORE, EXPORTS = "s3://cameras", "s3://cameras/store", "s3://cameras/exports"
BUDGET = 5

pytestmark = pytest.mark.xdist_group("serving")
eventually = partial(wait_until, seconds=300, pause=0.5)


@contextmanager
def group(command, **options):
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def scheduler(s3):
    """A scheduler with the settings that it has on Kubernetes, and two worker processes."""
    spec = next(yaml.safe_load_all((ROOT / "deploy/kubernetes/dask.yaml").read_text()))["spec"]
    entries = spec["scheduler"]["spec"]["containers"][0]["env"]
    env = os.environ | {entry["name"]: entry["value"] for entry in entries}
    options = {"env": env, "stderr": subprocess.DEVNULL}
    port, http = free_port(), free_port()
    dask, address = [sys.executable, "-m", "dask"], f"tcp://127.0.0.1:{port}"
    head = f"scheduler --host=127.0.0.1 --port={port} --dashboard-address=127.0.0.1:{http}"
    hands = f"""worker {address} --nworkers=2 --nthreads=1 --memory-limit=0 --host=127.0.0.1
        --dashboard-address=127.0.0.1:0"""
    with group(dask + head.split(), **options), group(dask + hands.split(), **options):
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2)
        for path in ("health", "api/v1/adaptive_target"):  # what the probe and the operator ask
            httpx.get(f"http://127.0.0.1:{http}/{path}").raise_for_status()
        yield address


class Site:
    def __init__(self, folder, s3, words):
        self.folder, self.s3, self.port = folder, s3, free_port()
        self.url, self.words = f"http://127.0.0.1:{self.port}", [*words, "--port", self.port]
        self.log = folder / "log"
        self.scenes = 0

    def start(self, *words):
        env = os.environ | {"PREFECT_HOME": str(self.folder / "prefect")}
        with self.log.open("a") as log:
            self.process = start("serve", *self.words, *words, "--json", env=env, stderr=log)
        line = self.process.stdout.readline()
        assert line, self.log.read_text()
        self.told = json.loads(line)

    def stop(self, how):
        family = psutil.Process(self.process.pid).children(recursive=True)
        self.process.send_signal(how)
        self.process.wait(120)
        self.process.stdout.close()
        eventually(lambda: not is_listening(self.port))
        return family

    def put(self, count=1):
        names = [f"clip-{self.scenes + n}.mp4" for n in range(count)]
        files = [
            write_video(self.folder / name, 2, scene=self.scenes + n)
            for n, name in enumerate(names)
        ]
        self.scenes += count
        self.s3.pipe({f"{INBOX}/north/{file.name}": file.read_bytes() for file in files})

    def wait_for_clips(self):
        eventually(lambda: len(open_store(STORE).samples()) >= 2 * self.scenes)
        by_source = Counter(sample.source for sample in open_store(STORE).samples())
        assert list(by_source.values()) == [2] * self.scenes

    def read(self, kind, **filters):
        return httpx.post(f"{self.url}/api/{kind}/filter", json=filters, timeout=60).json()

    def runs(self, flow, *states):
        flows = {"name": {"any_": [f"framesift-{flow}"]}}
        runs = self.read("flow_runs", flows=flows, sort="EXPECTED_START_TIME_ASC")
        assert "Failed" not in {run["state_name"] for run in runs}, self.log.read_text()
        assert "Traceback" not in self.log.read_text()
        return [run for run in runs if run["state_name"] in states]

    def deployment(self, flow, name=None):
        name = name or self.told["deployments"][0].partition("/")[2]
        return httpx.get(f"{self.url}/api/deployments/name/framesift-{flow}/{name}").json()["id"]

    def create_run(self, deployment, headers=None, **fields):
        url = f"{self.url}/api/deployments/{deployment}/create_flow_run"
        return httpx.post(url, json=fields, headers=headers).raise_for_status().json()

    def report(self, run):
        (artifact,) = self.read("artifacts", artifacts={"flow_run_id": {"any_": [run["id"]]}})
        return artifact["data"]


@pytest.fixture(scope="module")
def site(s3, scheduler, tiny, tmp_path_factory):
    """The store and the exports lie in the inbox, where they must not be taken for arrivals."""
    s3.makedirs("cameras")
    words = ["--watch", INBOX, "--store", STORE, "--exports", EXPORTS, "--embedder", tiny]
    words += ["--scheduler", scheduler, "--budget", BUDGET, "--sweep", "1h", "--target", "traffic"]
    site = Site(tmp_path_factory.mktemp("site"), s3, words)
    site.start("--cron", "* * * * *")
    yield site
    if site.process.poll() is None:
        site.stop(signal.SIGTERM)


def rounds():
    return open_store(STORE).snapshot.selections


def picks(round_):
    return open_store(STORE).snapshot.picked[round_.id]


def test_a_clip_put_in_the_bucket_reaches_the_store(site):
    eventually(lambda: site.runs("ingest", "Completed"))  # at the start, with an empty inbox
    site.put()
    site.wait_for_clips()
    eventually(lambda: len(site.runs("ingest", "Completed")) == 2)
    run = site.runs("ingest", "Completed")[-1]
    assert run["created_by"]["type"] == "AUTOMATION"
    assert "New sources: 1." in site.report(run)


def test_fifty_clips_at_once_make_one_run_and_a_bad_file_stops_nothing(site):
    site.s3.pipe(f"{INBOX}/north/broken.mp4", b"no video")
    site.put(50)
    site.wait_for_clips()
    eventually(
        lambda: "broken.mp4` was set aside" in site.report(site.runs("ingest", "Completed")[-1])
    )
    site.s3.rm(f"{INBOX}/north/broken.mp4")
    assert len(site.runs("ingest", "Completed")) <= 2 + 2, "an upload may straddle two windows"


def test_a_cron_run_picks_and_exports_and_the_next_does_nothing(site):
    eventually(lambda: rounds() and len(picks(rounds()[-1])) == BUDGET)

    def is_idle_again():
        runs = site.runs("select", "Completed", "Idle")
        return runs and runs[-1]["state_name"] == "Idle" and site.runs("select", "Completed")

    eventually(is_idle_again)
    run, round_ = site.runs("select", "Completed")[-1], rounds()[-1]
    assert len(rounds()) == len(site.runs("select", "Completed"))
    assert run["auto_scheduled"]
    assert round_.id in site.report(run)
    for folder in (f"{STORE}/stills", f"{EXPORTS}/{round_.id}"):
        assert all(site.s3.exists(f"{folder}/{sample}.jpg") for sample in picks(round_))


def test_a_clip_that_came_while_all_was_down_is_picked_up(site, webhook_port):
    before, now = len(rounds()), datetime.now(UTC)
    queued = {  # as events leave them, for a Dask cluster that will be gone
        "headers": {"Prefect-Automation-ID": str(uuid4()), "Prefect-Automation-Name": "dGVzdA=="},
        "state": {"type": "SCHEDULED", "state_details": {"scheduled_time": now.isoformat()}},
        "parameters": {"scheduler": f"tcp://127.0.0.1:{free_port()}"},
    }
    site.process.send_signal(signal.SIGSTOP)  # its server still answers
    for _ in range(3):
        site.create_run(site.deployment("ingest"), **queued)
    site.stop(signal.SIGKILL)
    site.put()
    notified = ["--webhook", webhook_port] if shutil.which("minio") else []
    site.start("--cron", "0 0 1 1 *", *notified)
    site.wait_for_clips()
    assert len(rounds()) == before
    assert len(site.runs("ingest", "Merged")) >= 2


def test_labels_that_arrive_are_imported_and_trained_on(site):
    """On MinIO the bucket's notification tells of them, and nothing polls."""
    if shutil.which("minio"):
        target = {"QueueArn": "arn:minio:sqs::TEST:webhook", "Events": ["s3:ObjectCreated:*"]}
        get_session().create_client("s3").put_bucket_notification_configuration(
            Bucket="cameras", NotificationConfiguration={"QueueConfigurations": [target]}
        )
    rows = "".join(f"clip-{n}.mp4,{'jam' if n % 2 else 'free'}\n" for n in range(12))
    site.s3.pipe(f"{INBOX}/labels.csv", f"video,label\n{rows}".encode())
    eventually(lambda: site.runs("train", "Completed"))
    (run,) = site.runs("train", "Completed")
    assert "jam" in site.report(run)
    status = open_store(STORE).status(target="traffic")
    assert (status.targets, status.model.classes) == ({"traffic": 24}, ["free", "jam"])
    assert {round_.target for round_ in rounds()} == {"traffic"}


def test_parameters_from_before_targets_work_and_another_target_is_kept_apart(site):
    opened, before = open_store(STORE), len(rounds())
    opened.label({f"clip-{n}.mp4": "wet" if n < 6 else "dry" for n in range(12)}, target="weather")
    experiment = {"patterns": ["north"], "strategies": ["margin"], "budget": 4, "seeds": 2}
    jobs = {
        "select": {"budget": "2", "patterns": ["clip-20.mp4"]},
        "train": {"train": True, "experiment": experiment},
    }
    runs = {}
    for flow, job in jobs.items():
        job |= {"store": STORE, "target": "weather"}
        runs[flow] = site.create_run(site.deployment(flow), parameters={"job": job})
    ids = {run["id"] for run in runs.values()}
    eventually(lambda: ids <= {run["id"] for flow in jobs for run in site.runs(flow, "Completed")})
    assert "margin is" in site.report(runs["train"])
    (round_,) = rounds()[before:]
    sources = {s.source for s in opened.refresh().samples() if s.id in picks(round_)}
    assert (round_.target, sources) == ("weather", {f"{INBOX}/north/clip-20.mp4"})
    models = [opened.status(target=target).model.classes for target in ("weather", "traffic")]
    assert models == [["dry", "wet"], ["free", "jam"]]


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_run_started_in_a_browser_shows_its_report_there(site):
    from playwright.sync_api import expect, sync_playwright

    before, completed = len(rounds()), len(site.runs("select", "Completed"))
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[offline]
        )
        page = browser.new_page(viewport={"width": 1400, "height": 1400})
        page.set_default_timeout(120_000)
        page.goto(f"{site.told['ui']}/deployments/deployment/{site.deployment('select')}")
        page.get_by_role("button", name="Run", exact=True).click()
        page.get_by_text("Custom run").click()
        expect(page.get_by_text("A count (50), a share")).to_be_visible(timeout=60_000)
        page.screenshot(path=site.folder / "form.png", full_page=True)
        page.locator("textarea").first.fill("3")  # the budget
        page.get_by_role("button", name="Submit").click()
        eventually(lambda: len(site.runs("select", "Completed")) > completed)
        run = site.runs("select", "Completed")[-1]
        assert not run["auto_scheduled"]
        page.goto(f"{site.told['ui']}/runs/flow-run/{run['id']}?tab=Artifacts")
        page.get_by_text("framesift-report").first.click()
        expect(page.get_by_text(re.compile(r"\b3 of \d+ frames")).first).to_be_visible(
            timeout=60_000
        )
        page.screenshot(path=site.folder / "report.png")
    assert [len(picks(round_)) for round_ in rounds()[before:]] == [3]


def test_another_sites_page_cannot_use_the_server(site):
    ask = partial(httpx.post, f"{site.url}/api/flows/filter")
    assert ask(headers={"Origin": site.url}).status_code == 200
    assert ask(headers={"Origin": "http://example.com"}).status_code == 403
    assert ask(headers={"Host": "example.com"}).status_code == 403


def test_a_passing_fault_is_tried_again_and_a_wrong_call_is_not(site):
    script = """
from prefect import flow
from framesift.errors import BadValueError, StorageError
from framesift.flows.unattended import patient_stage
faults = [StorageError("down"), StorageError("down"), BadValueError("wrong"), StorageError("down")]
def fail():
    raise faults.pop(0)
state = flow(lambda: patient_stage(fail, retry_delay_seconds=0)())(return_state=True)
assert (len(faults), "wrong" in state.message) == (1, True), (faults, state)
"""
    env = os.environ | {"PREFECT_API_URL": f"{site.url}/api"}
    subprocess.run([sys.executable, "-c", script], env=env, check=True)


def test_flows_killed_at_twenty_moments_give_the_picks_of_a_clean_run(
    site, scheduler, clips, tiny, tmp_path
):
    script = Path(__file__).with_name("killed_flows.py")
    command = [sys.executable, script, clips, tiny, scheduler, tmp_path, "20"]
    env = os.environ | {"PREFECT_API_URL": f"{site.url}/api"}
    clean, *hit = subprocess.check_output(command, env=env, text=True).split()

    def outcome(url):
        store, exports = open_store(url), Path(f"{url}-exports")
        manifest = (exports / "round-1/manifest.csv").read_text("utf-8-sig").splitlines()
        return (
            store.samples(),
            list(store.snapshot.picked.values()),
            sorted(file.name for file in exports.glob("*/[!.]*")),
            list(csv.reader(manifest)),
            Path(url, "reports/round-1.html").exists(),
        )

    assert len(hit) >= 5
    assert [len(samples) for samples in outcome(clean)[1]] == [5]
    assert [outcome(url) for url in hit] == [outcome(clean)] * len(hit)


def test_prefect_yaml_gives_a_work_pool_the_same_deployments(site, scheduler, tiny, tmp_path):
    """Register them with the worker's own script, and run one with the command of its jobs."""
    *_, worker = yaml.safe_load_all((ROOT / "deploy/kubernetes/prefect-worker.yaml").read_text())
    *shell, script = worker["spec"]["template"]["spec"]["initContainers"][0]["args"]
    env = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PREFECT_API_URL": f"{site.url}/api",
        "FRAMESIFT_IMAGE": "framesift:cpu",
        "FRAMESIFT_INBOX": INBOX,
        "FRAMESIFT_STORE": STORE,
        "FRAMESIFT_EXPORTS": EXPORTS,
        "FRAMESIFT_SCHEDULER": scheduler,
    }
    run = partial(subprocess.run, env=env, cwd=tmp_path, check=True)
    shutil.copy(ROOT / "prefect.yaml", tmp_path)
    run([*shell, script.replace("/etc/framesift", str(ROOT / "deploy/kubernetes"))])

    automations, kinds = site.read("automations"), {"pool": set(), "served": set()}
    for found in site.read("deployments"):
        triggers = [
            (*a["trigger"]["expect"], a["trigger"]["within"], a["actions"][0]["schedule_after"])
            for a in automations
            if a["actions"][0]["deployment_id"] == found["id"]
        ]
        schema = json.dumps(found["parameter_openapi_schema"], sort_keys=True)
        kind = found["flow_id"], len(found["schedules"]), tuple(triggers), schema
        kinds["pool" if found["work_pool_name"] else "served"].add(kind)
    assert len(kinds["pool"]) == 5
    assert kinds["pool"] == kinds["served"]

    made = site.create_run(site.deployment("ingest", "pool"))
    run(["prefect", "flow-run", "execute", made["id"]])
    assert "New sources: 0." in site.report(made)


def test_the_watcher_alone_wakes_the_work_pools_deployment(site, tmp_path):
    def woken():
        runs = site.read("flow_runs", deployments={"id": {"any_": [pool]}})
        return any((run["created_by"] or {}).get("type") == "AUTOMATION" for run in runs)

    pool, env = (
        site.deployment("ingest", "pool"),
        os.environ | {"PREFECT_API_URL": f"{site.url}/api"},
    )
    assert not woken()
    with start("watch", tmp_path, "--store", tmp_path / "store", env=env) as watcher:
        try:
            assert "Watching" in watcher.stdout.readline()
            write_video(tmp_path / "clip.mp4")
            eventually(woken)
        finally:
            watcher.terminate()
    assert watcher.returncode == 0


def test_it_stops_cleanly_and_no_credential_was_written_anywhere(site):
    family = site.stop(signal.SIGTERM)
    assert site.process.returncode == 0
    eventually(lambda: not any(map(is_alive, family)))
    log = site.log.read_text()
    assert "framesift-ingest: Completed. New frames" in log
    assert "Traceback" not in log
    written = [site.log, *site.folder.glob("prefect/prefect.db*")]
    texts = [*map(Path.read_bytes, written), *site.s3.cat(site.s3.find("cameras")).values()]
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        assert not any(os.environ[name].encode() in text for text in texts)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--cron", "daily"], "--cron 'daily' is not a schedule"),
        (["--watch", "nowhere"], "does not exist"),
        (["--target", " "], "--target must be"),
        (["--budget", "500boxes"], "needs --target boxes"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_starts(tmp_path, words, complaint):
    done = call("serve", "--watch", tmp_path, *words, cwd=tmp_path)
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
    assert list(tmp_path.iterdir()) == []
