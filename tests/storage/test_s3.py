import os
import shutil
import traceback
from itertools import count
from uuid import uuid4

import made_up
import pytest
from command import call
from relay import relayed, settings

from framesift import open_store
from framesift.errors import BadValueError, StorageError
from framesift.storage import s3 as s3_module
from framesift.storage.files import Folder, filesystem
from framesift.tasks.maintain.compaction import tidy


@pytest.fixture
def url(s3):
    return f"s3://bucket/{uuid4().hex}"


@pytest.fixture
def relay(s3, monkeypatch):
    with relayed(monkeypatch) as relay:
        yield relay


def a_days_work(url):
    """Every kind of request that a store makes."""
    store = made_up.filled(url, [0, 1], [2], [3])
    picks = store.select(4).samples
    store.compact()
    store.forget(made_up.path(1))
    picks += store.select(4).samples
    store = open_store(url)
    return picks, made_up.contents(store.table()), store.snapshot.commits, store.check().problems


def test_ten_seconds_down_after_a_commit_has_landed_lose_and_double_nothing(url, store, relay):
    def fault(method, path):
        if method == "PUT" and path.endswith("journal/0000000003.json") and not relay.down_until:
            relay.go_down(10)
            return "answer"
        return None

    relay.fault = fault
    assert a_days_work(url) == a_days_work(store)
    assert 5 < sum(path.endswith("03.json") for _, path in relay.requests) < 60, "it backs off"


@pytest.mark.parametrize("fault", ["request", "answer", "body", 500, 503])
def test_a_fault_in_each_request_changes_nothing(url, store, relay, monkeypatch, fault):
    monkeypatch.setattr(s3_module, "FIRST_PAUSE", 0.001)
    seen = set()

    def once(*request):
        is_new = request not in seen and (fault != "body" or request[0] == "GET")
        seen.add(request)
        return fault if is_new else None

    relay.fault = once
    assert a_days_work(url) == a_days_work(store)


def test_a_source_is_read_through_an_outage(url, relay):
    Folder(url).write("clip.mp4", b"frames")
    with filesystem(url).open(f"{url}/clip.mp4") as stream:
        relay.go_down(1.5)
        assert stream.read() == b"frames"


def test_a_lasting_outage_is_one_line_without_credentials_and_no_file_seems_gone(url, monkeypatch):
    monkeypatch.setattr(s3_module, "PATIENCE", 0)
    with relayed(monkeypatch) as relay:
        relay.fault = lambda *_: 503
        with pytest.raises(StorageError, match="s3://bucket did not answer"):
            filesystem(url).isfile(f"{url}/clip.mp4")
    secret = "hunter" + "2"
    with relayed(monkeypatch, user=f"me:{secret}@") as relay:
        relay.go_down(60)
        with pytest.raises(StorageError) as caught:
            open_store(url)
    assert secret not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("create", [False, True])
def test_a_missing_bucket_is_named_at_once(relay, create):
    with pytest.raises(BadValueError, match="there is no bucket s3://no-such: check its name"):
        open_store("s3://no-such/store", create=create)
    assert len(relay.requests) == 1


@pytest.mark.skipif(not shutil.which("minio"), reason="moto takes any credentials")
@pytest.mark.parametrize("name", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_credentials_are_one_line_at_once_and_are_not_shown(url, relay, name):
    done = call("status", "--store", url, env=os.environ | {name: "hunter2"})
    assert (done.returncode, len(done.stderr.splitlines()), len(relay.requests)) == (1, 1, 1)
    assert "check the AWS credentials" in done.stderr
    assert "hunter2" not in done.stderr and "framesift-test" not in done.stderr


@pytest.mark.parametrize(
    ("key", "secret"), [("", ""), ("hunter2", ""), ("hunter2\nhunter2", "hunter2")]
)
def test_unusable_credentials_are_not_shown(url, monkeypatch, key, secret):
    with (
        settings(monkeypatch, AWS_ACCESS_KEY_ID=key, AWS_SECRET_ACCESS_KEY=secret),
        pytest.raises(StorageError, match="AWS") as caught,
    ):
        open_store(url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    assert "did not answer" not in str(caught.value)


def test_a_server_that_ignores_conditions_is_refused(url, monkeypatch):
    monkeypatch.setattr(s3_module.Bucket, "put_whole", lambda s3, at, data, _: s3.pipe(at, data))
    with pytest.raises(StorageError, match="ignores conditional writes"):
        open_store(url, create=True)
    assert Folder(url).read("framesift.json") is None


def test_listing_and_deleting_go_past_one_page_and_take_no_name_for_a_glob(url, s3):
    s3.pipe({f"{url}/a1/b/{number}": b"x" for number in range(1001)})
    folder = Folder(url)
    folder.write("a[1]/b", b"y")
    folder.remove("a[1]")
    assert (folder.read("a[1]/b"), len(folder.entries("a1"))) == (None, 1001)
    folder.remove("a1")
    assert folder.entries("a1") == []


def test_a_refused_delete_is_an_error(url, monkeypatch):
    answer = {"Errors": [{"Key": "stills/a.jpg", "Code": "AccessDenied"}]}
    monkeypatch.setattr(s3_module.Bucket, "call_s3", lambda *_, **__: answer)
    with pytest.raises(StorageError, match=r"did not delete stills/a\.jpg"):
        Folder(url).remove_all(["stills/a.jpg"])


def test_requests_do_not_follow_the_sources_that_came_one_at_a_time(store, url, s3, relay):
    opened = open_store(store, create=True)
    for number in range(200):
        made_up.add(opened, [number])
        tidy(opened.journal)
    commits = [e.name for parent in ("journal", "snapshots") for e in opened.folder.entries(parent)]
    used = [e.name for name in opened.snapshot.segments for e in opened.folder.entries(name)]
    s3.pipe({f"{url}/{n}": opened.folder.read(n) for n in ["framesift.json", *commits, *used]})

    assert open_store(url).status().sources == 200
    assert len(relay.requests) < 60
    relay.requests.clear()
    assert len(open_store(url).select(10).samples) == 10
    assert len(relay.requests) < 80


@pytest.mark.parametrize("reads_before", [0, 1])
def test_an_ingest_that_an_outage_ends_blames_no_file_and_is_made_good(
    url, clips, tiny, store, relay, monkeypatch, reads_before
):
    Folder(url).write("inbox/a.mp4", (clips / "clip-0.mp4").read_bytes())
    reads = count()

    def fault(method, path):
        is_read = method == "GET" and path.endswith(".mp4")
        return 503 if is_read and next(reads) >= reads_before else None

    relay.fault = fault
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="did not answer"):
        patch.setattr(s3_module, "PATIENCE", 0)
        open_store(store, create=True).ingest(f"{url}/inbox", embedder=tiny)
    assert open_store(store).status().failed == []
    relay.fault = lambda *_: None
    relay.go_down(1)
    assert open_store(store, create=True).ingest(f"{url}/inbox", embedder=tiny).samples == 6
