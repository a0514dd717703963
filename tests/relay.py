"""A relay on loopback before the tests' S3 server, which counts requests and can break."""

import os
import re
import select
import socket
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from framesift.storage.s3 import Bucket

REQUEST = re.compile(rb"(GET|PUT|HEAD|POST|DELETE) (/\S*) HTTP/1\.1\r\n")


class Relay:
    def __init__(self, port):
        self.requests = []  # (method, path)
        self.fault = lambda method, path: None  # may give "request", "answer", "body" or a status
        self.down_until = 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self._port = port
        threading.Thread(target=self._accept, daemon=True).start()

    def go_down(self, seconds):
        self.down_until = time.monotonic() + seconds

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._port)) as s3:
            for end in (client, s3):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            fault = None
            while data := (end := select.select([client, s3], [], [])[0][0]).recv(2**20):
                if end is client and (match := REQUEST.match(data)):
                    self.requests.append((match[1].decode(), match[2].decode()))
                    if time.monotonic() < self.down_until:
                        return
                    if (fault := self.fault(*self.requests[-1])) == "request":
                        return
                    if isinstance(fault, int):
                        head = f"HTTP/1.1 {fault} No\r\nContent-Length: 0\r\nConnection: close"
                        client.sendall(f"{head}\r\n\r\n".encode())
                        return
                if end is s3 and fault == "answer" and not data.startswith(b"HTTP/1.1 100"):
                    return
                if end is s3 and fault == "body" and not data.endswith(b"\r\n\r\n"):
                    client.sendall(data[:-1])
                    return
                (s3 if end is client else client).sendall(data)


@contextmanager
def settings(monkeypatch, **variables):
    """Connect anew, with other AWS settings."""
    try:
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            Bucket.clear_instance_cache()
            yield
    finally:
        Bucket.clear_instance_cache()


@contextmanager
def relayed(monkeypatch, user=""):
    relay = Relay(urlsplit(os.environ["AWS_ENDPOINT_URL"]).port)
    url = f"http://{user}127.0.0.1:{relay.listener.getsockname()[1]}"
    with relay.listener, settings(monkeypatch, AWS_ENDPOINT_URL=url):
        yield relay
        relay.listener.shutdown(socket.SHUT_RDWR)
