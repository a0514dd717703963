"""Real worker processes, really killed."""

import os
import shutil
import signal
from contextlib import contextmanager
from uuid import uuid4

import numpy as np
import pytest
from command import call
from distributed import Client, WorkerPlugin

from framesift import open_store
from framesift.errors import ServiceError
from framesift.execution.cluster import connect, local_cluster
from framesift.tasks.ingest.isolation import CRASH

pytestmark = pytest.mark.xdist_group("cluster")

POISON = """
import os, signal, sys, threading
def crash(event, args):
    if event == "open" and str(args[0]).endswith("poison.mp4"):
        if threading.current_thread() is not threading.main_thread():  # so, in a job
            os.kill(os.getpid(), signal.SIGSEGV)
sys.addaudithook(crash)
"""


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as address, Client(address, set_as_default=False) as client:
        yield client


@pytest.fixture
def workers(client):
    client.wait_for_workers(2, timeout=120)
    with connect(client.scheduler.address) as workers:
        yield workers


@contextmanager
def killing(client, folder, job, state):
    """Kill the first worker on which such a job reaches this state."""
    mark = folder / uuid4().hex

    class Killer(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if str(key).startswith(job) and finish == state and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(Killer(), "killer")
    yield
    assert mark.exists()


# In the state "memory", a job has written its segment, and nobody has heard of it.
@pytest.mark.parametrize("state", ["executing", "memory"])
def test_a_killed_worker_changes_neither_features_nor_picks(
    client, workers, clips, tiny, tmp_path, state
):
    clean, hit = (open_store(tmp_path / name, create=True) for name in ("clean", "hit"))
    clean.ingest(clips, fps=10, embedder=tiny, scheduler=workers)
    picks = clean.select(7, strategy="rd-dpp", scheduler=workers).samples
    with killing(client, tmp_path, "embed", state):
        assert hit.ingest(clips, fps=10, embedder=tiny, scheduler=workers).samples == 480
    assert np.array_equal(hit.features().compute(), clean.features().compute())
    with killing(client, tmp_path, "score", state):
        assert hit.select(7, strategy="rd-dpp", scheduler=workers).samples == picks


def test_a_local_cluster_leaves_the_callers_environment_alone(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    before = dict(os.environ)
    with local_cluster(1) as address, Client(address, set_as_default=False) as client:
        assert dict(os.environ) == before
        assert client.submit(os.getenv, "OMP_NUM_THREADS").result()


def test_only_the_job_that_kills_is_given_up():
    """On its own cluster: Dask may give up on a worker that is killed just as it restarts."""

    def halve(number):
        return os.kill(os.getpid(), signal.SIGKILL) if number == 6 else number // 2

    with local_cluster(2) as address, connect(address) as workers:
        assert set(workers.completed(halve, range(0, 12, 2), crashed=str)) == {0, 1, 2, "6", 4, 5}
        with pytest.raises(ServiceError, match="keeps killing"):
            list(workers.completed(halve, [6]))


def test_gpu_jobs_go_to_a_worker_that_declares_one_and_else_to_any(client, workers):
    def where(_):
        return os.getpid()

    assert len(list(workers.completed(where, range(4), wants_gpu=True))) == 4
    address, pid = client.run(os.getpid).popitem()

    async def declare(dask_worker):
        await dask_worker.set_resources(GPU=1)

    client.run(declare, workers=[address])
    assert set(workers.completed(where, range(8), wants_gpu=True)) == {pid}


def test_plain_ingest_sets_aside_a_file_that_crashes_it(clips, tiny, store, tmp_path):
    inbox = shutil.copytree(clips, tmp_path / "inbox")
    (inbox / "clip-3.mp4").rename(inbox / "poison.mp4")
    (tmp_path / "sitecustomize.py").write_text(POISON)
    path = os.pathsep.join([str(tmp_path), *os.environ.get("PYTHONPATH", "").split(os.pathsep)])
    words = "ingest", inbox, "--embedder", tiny, "--store", store
    done = call(*words, env=os.environ | {"PYTHONPATH": path}, cwd=tmp_path)
    assert done.returncode == 1
    assert f"poison.mp4: {CRASH}" in done.stderr
    assert len(open_store(store).samples()) == 7 * 6
