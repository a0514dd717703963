import os
import shutil
import sys
from pathlib import Path
from uuid import uuid4

import pytest
from command import free_port, serving, wait_until
from footage import write_video
from hypothesis import settings

from framesift import open_store

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).parents[2] / "shared"


def pytest_configure(config):
    """The processes of pytest -n start after this, and get a core each."""
    if config.getoption("numprocesses"):
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    """Keep every test, and each process that it starts, off the user's servers and accounts."""
    for name in list(os.environ):
        if name.startswith(("PREFECT_", "AWS_", "FRAMESIFT_", "DASK_")):
            del os.environ[name]
    os.environ.update(
        PREFECT_HOME=str(tmp_path_factory.mktemp("prefect")),
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        DO_NOT_TRACK="1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}",
        AWS_ACCESS_KEY_ID="framesift-test",
        AWS_SECRET_ACCESS_KEY="framesift-test-secret",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )


@pytest.fixture(scope="session")
def webhook_port():
    """Where MinIO sends the notifications of a bucket that asks for them."""
    return free_port()


@pytest.fixture(scope="session")
def s3(own_settings, tmp_path_factory, webhook_port):
    """A bucket on MinIO if it is installed, and else on moto's server."""
    import fsspec

    port = int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2])
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    if minio := shutil.which("minio"):
        data = tmp_path_factory.mktemp("minio")
        command = [minio, "server", data, "--quiet", "--address", f"127.0.0.1:{port}"]
    env = os.environ | {
        "MINIO_ROOT_USER": os.environ["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": os.environ["AWS_SECRET_ACCESS_KEY"],
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_NOTIFY_WEBHOOK_ENABLE_TEST": "on",
        "MINIO_NOTIFY_WEBHOOK_ENDPOINT_TEST": f"http://127.0.0.1:{webhook_port}",
    }
    files = fsspec.filesystem("s3", use_listings_cache=False)

    def has_bucket():
        try:
            files.makedirs("bucket", exist_ok=True)
        except OSError:  # MinIO listens before it is ready
            return False
        return True

    with serving(command, port, env=env):
        wait_until(has_bucket)
        yield files


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / "store")


@pytest.fixture(params=["disk", "s3"])
def any_store(request, store):
    if request.param == "disk":
        return store
    request.getfixturevalue("s3")
    return f"s3://bucket/{uuid4().hex}"


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A user's own model, small enough to cost the tests nothing."""
    import timm
    import torch

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("model")
    timm.models.save_for_hf(timm.create_model("test_efficientnet"), folder, safe_serialization=True)
    return str(folder)


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Eight clips of six seconds. Tests leave them as they are."""
    folder = tmp_path_factory.mktemp("clips")
    for scene in range(8):
        write_video(folder / f"clip-{scene}.mp4", scene=scene)
    return folder


@pytest.fixture
def filled(clips, tiny, store):
    open_store(store, create=True).ingest(clips, embedder=tiny)
    return store


@pytest.fixture(scope="session")
def ucsd():
    if not (folder := SHARED / "data/video/ucsd-traffic").is_dir():
        pytest.skip("the UCSD clips are not beside this checkout")
    return folder
