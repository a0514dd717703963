"""A Prefect API server on loopback that lives as long as its standard input is open.

So it ends with its parent, however that ends. Run as `python -m … PORT [ui]`.
"""

import gc
import os
import sys
import time
from threading import Thread

import uvicorn
from filelock import FileLock
from prefect.settings import get_current_settings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

GRACE_SECONDS = 5


def from_this_machine(app: ASGIApp) -> ASGIApp:
    """Refuse what another site's page asks through the user's browser. Prefect would take it."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            host = headers.get("host", "")
            is_own = headers.get("origin", f"http://{host}") == f"http://{host}"
            if not is_own or host.partition(":")[0] not in ("127.0.0.1", "localhost"):
                return await PlainTextResponse("Use 127.0.0.1.", 403)(scope, receive, send)
        return await app(scope, receive, send)

    return guarded


def serve(port: int, with_ui: bool) -> None:
    def app() -> object:
        from prefect.server.api.server import create_app

        return from_this_machine(create_app(ephemeral=not with_ui, final=True))

    config = uvicorn.Config(app, "127.0.0.1", port, factory=True, log_level="error", lifespan="on")
    server = uvicorn.Server(config)
    home = get_current_settings().home
    home.mkdir(parents=True, exist_ok=True)
    # Two servers that set up one new database at once both fail.
    starting = FileLock(home / "framesift-server.lock", thread_local=False)

    def end_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        server.should_exit = True
        time.sleep(GRACE_SECONDS)
        os._exit(1)

    def release_once_started() -> None:
        while not server.started:
            time.sleep(0.05)
        starting.release()
        gc.freeze()
        gc.enable()

    gc.disable()  # until it has started: the collector would take a third of that time
    Thread(target=end_with_parent, daemon=True).start()
    starting.acquire()
    Thread(target=release_once_started, daemon=True).start()
    server.run()


if __name__ == "__main__":
    serve(int(sys.argv[1]), "ui" in sys.argv[2:])
