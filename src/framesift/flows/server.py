"""The Prefect server that a flow run reports to: the user's, or one that lasts for the run."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile

from prefect import get_client
from prefect.settings import get_current_settings, temporary_settings

from framesift.errors import ServiceError

STARTUP_SECONDS = 300  # the first start builds a database, which a slow machine takes minutes for


@contextmanager
def prefect_server() -> Iterator[Callable[[], None]]:
    """Give a function that waits until the server is ready. Other start-up can come first."""
    if get_current_settings().api.url:
        _require_answer()
        yield lambda: None
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    password = f"framesift:{secrets.token_urlsafe()}"  # a port on loopback is open to all users
    os.environ["no_proxy"] = ",".join(
        filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"])
    )
    settings = temporary_settings(
        {"api.url": f"http://127.0.0.1:{port}/api", "api.auth_string": password}
    )
    with (
        TemporaryFile("w+") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "framesift.flows.server_process", str(port)],
            env=os.environ
            | {
                "PREFECT_SERVER_API_AUTH_STRING": password,
                # No block is needed. Prefect must not then note that they were registered.
                "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
                "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
            },
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C must not stop it before the run's end is recorded
        ) as process,
        settings,
    ):

        def wait() -> None:
            deadline = time.monotonic() + STARTUP_SECONDS
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
                    return
                time.sleep(0.05)
            log.seek(0)
            *_, cause = "it timed out", *(line.strip() for line in log if "Error" in line)
            raise ServiceError(f"the Prefect server did not start: {cause}")

        try:
            yield wait
        finally:
            _drain()
            process.communicate()


def _require_answer() -> None:
    with get_client(sync_client=True) as client:
        try:
            client.read_flows(limit=1)
        except Exception as error:  # from httpx, or from Prefect's wrappers of it
            url = client.api_url.copy_with(userinfo=b"")
            raise ServiceError(
                f"the Prefect server at {url} does not answer ({type(error).__name__}): "
                "check PREFECT_API_URL, or unset it"
            ) from error


def _drain() -> None:
    """Send the task states and logs that are still queued, while there is a server to take them."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)
