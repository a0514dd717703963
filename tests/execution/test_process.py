"""The command and Dask's workers tune their own processes. The library tunes none."""

import subprocess
import sys

import pytest

WATCH = """
import ctypes, gc, os, sys, threading

changes = []
sys.addaudithook(lambda event, args: event == "ctypes.dlsym" and args[1] == "mallopt"
                 and changes.append("mallopt"))
for home, name in (gc, "freeze"), (gc, "set_threshold"), (sys, "setswitchinterval"):
    setattr(home, name, lambda *_, name=name: changes.append(name))
"""
LIBRARY = """
import framesift.tasks.ingest.ingest
from framesift import Store
from framesift.models.loading import start_loading

clips, model, store = sys.argv[1:]
start_loading(f"local-dir:{model}", 1).result()
import torch

assert (torch.get_num_threads(), gc.isenabled()) == (2, True)
assert "OMP_WAIT_POLICY" not in os.environ
environment, seed = dict(os.environ), torch.get_rng_state()
start_loading("resnet18.a1_in1k", 1).result()
Store(store, create=True).ingest(clips, embedder=model)
assert (changes, dict(os.environ)) == ([], environment) and seed.equal(torch.get_rng_state())
threading.Thread(target=lambda: print(torch.get_num_threads())).start()
"""
COMMAND = """
from framesift.cli.main import main

sys.argv = ["framesift", "reembed", "--help"]
try:
    main()
finally:
    print(*sorted(set(changes)), os.environ["OMP_WAIT_POLICY"])
"""


@pytest.fixture
def python(monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("MKL_NUM_THREADS", "2")

    def python(code, *args):
        command = [sys.executable, "-c", WATCH + code, *map(str, args)]
        return subprocess.run(command, capture_output=True, text=True)

    return python


def test_loading_and_using_a_model_change_no_setting_and_print_nothing(python, clips, tiny, store):
    done = python(LIBRARY, clips, tiny, store)
    assert (done.stderr, done.stdout) == ("", "2\n")


@pytest.mark.skipif(sys.platform != "linux", reason="mallopt is glibc's")
def test_the_command_tunes_its_process(python):
    assert python(COMMAND).stdout.endswith("mallopt set_threshold setswitchinterval PASSIVE\n")
