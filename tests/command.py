"""Run framesift as a user does."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import count

import psutil

FRAMESIFT = [sys.executable, "-m", "framesift"]

_ports = count(10_000 + os.getpid() % 100 * 200)


def start(*args, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*FRAMESIFT, *map(str, args)], text=True, **pipes | options)


def call(*args, **options):
    with start(*args, **options) as process:
        out, err = process.communicate(timeout=400)
    return subprocess.CompletedProcess(args, process.returncode, out, err)


def result_of(*args, **options):
    done = call(*args, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def wait_until(condition, seconds=180, pause=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)


def free_port():
    """Return a port that stays free: the system gives out higher ones, and other tests others."""
    while True:
        port = next(_ports)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def serving(command, port, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet, **options) as process:
        try:
            wait_until(lambda: is_listening(port) or process.poll() is not None)
            assert process.poll() is None, f"{command} ended"
            yield process
        finally:
            process.kill()
