"""Listen for a bucket's notifications. One only says that a listing is due, so none is parsed."""

from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event
from urllib.parse import urlsplit

from framesift.errors import BadValueError, ServiceError, reason_of

LARGEST_BODY = 2**20


def webhook(address: str, rung: Event) -> Callable[[], None]:
    """Bind [HOST:]PORT. Return a function that answers requests for ever."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            self.rfile.read(min(int(length), LARGEST_BODY) if length.isdecimal() else 0)
            rung.set()
            self.do_HEAD()

        def do_HEAD(self) -> None:
            self.send_response(HTTPStatus.OK)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    host, _, port = address.rpartition(":")
    try:
        return ThreadingHTTPServer((host or "127.0.0.1", int(port)), Handler).serve_forever
    except (ValueError, OverflowError):
        raise BadValueError(f"`webhook=` must be PORT or HOST:PORT, not {address}") from None
    except OSError as error:
        raise ServiceError(f"`webhook=` {address}: {reason_of(error)}") from error


def queue(url: str, rung: Event) -> Callable[[], None]:
    """Check an SQS queue. Return a function that waits for some messages, and deletes them."""
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import get_session

    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or "@" in parts.netloc:
        raise BadValueError("`queue=` must look like https://sqs.REGION.amazonaws.com/ACCOUNT/NAME")
    service, region, *_ = [*parts.netloc.split("."), ""]

    def receive(seconds: int = 20) -> None:
        answer = client.receive_message(
            QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=seconds
        )
        if messages := answer.get("Messages"):
            rung.set()
            entries = [
                {"Id": str(number), "ReceiptHandle": message["ReceiptHandle"]}
                for number, message in enumerate(messages)
            ]
            client.delete_message_batch(QueueUrl=url, Entries=entries)

    try:
        client = get_session().create_client("sqs", region if service == "sqs" else None)
        receive(0)
    except (BotoCoreError, ClientError) as error:
        raise ServiceError(f"the queue {url} cannot be read: {error}") from error
    return receive
