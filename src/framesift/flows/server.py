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

from httpx import URL
from prefect import get_client
from prefect.settings import get_current_settings, temporary_settings

from framesift.errors import BadValueError, ServiceError

PASSWORD = "PREFECT_SERVER_API_AUTH_STRING"
STARTUP_SECONDS = 300  # the first start builds a database, which a slow machine takes minutes for


@contextmanager
def prefect_server(ui_port: int | None = None) -> Iterator[Callable[[], None]]:
    """Give a function that waits until the server is ready. Other start-up can come first.

    A server with a `ui_port` also runs schedules and triggers.
    """
    if get_current_settings().api.url:
        require_server()
        yield lambda: None
        return
    try:
        with socket.create_server(("127.0.0.1", ui_port or 0)) as probe:
            port = probe.getsockname()[1]
    except OSError as error:
        raise ServiceError(
            f"port {ui_port} cannot be used ({os.strerror(error.errno or 0)}): choose another "
            "`port=`, or set PREFECT_API_URL to use a Prefect server that runs there"
        ) from error
    os.environ["no_proxy"] = ",".join(
        filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"])
    )
    env = _with_ui() if ui_port else _for_one_run()
    settings = temporary_settings(
        {"api.url": f"http://127.0.0.1:{port}/api", "api.auth_string": env.get(PASSWORD)}
    )
    arguments = [str(port), "ui"] if ui_port else [str(port)]
    with (
        TemporaryFile("w+") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "framesift.flows.server_process", *arguments],
            env=os.environ | env,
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


def ui_url() -> str:
    settings = get_current_settings()
    url = (settings.api.url or "").rstrip("/").removesuffix("/api")
    return str(URL(url).copy_with(userinfo=b""))


def _with_ui() -> dict[str, str]:
    settings = get_current_settings()
    password = settings.server.api.auth_string
    return {
        "PREFECT_UI_API_URL": "/api",  # right on any port, and through a tunnel
        "PREFECT_UI_STATIC_DIRECTORY": str(settings.home / "ui"),  # not in Prefect's own package
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    } | ({PASSWORD: password.get_secret_value()} if password else {})


def _for_one_run() -> dict[str, str]:
    return {
        PASSWORD: f"framesift:{secrets.token_urlsafe()}",  # a port on loopback is open to all users
        # No block is needed. Prefect must not then note that they were registered.
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    }


def require_server() -> None:
    if not get_current_settings().api.url:
        raise BadValueError("there is no Prefect server to report to: set PREFECT_API_URL")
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
