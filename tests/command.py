"""Run framesift as a user does."""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil

FRAMESIFT = [sys.executable, "-m", "framesift"]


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


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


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
