import subprocess
import sys

import pytest

import framesift

HEAVY = {"av", "dask", "distributed", "matplotlib", "prefect", "torch"}


def loaded_by(code):
    script = f"import sys\ntry:\n {code}\nfinally:\n print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stderr.split())


def test_the_array_functions_load_only_numpy_and_scipy():
    loaded = loaded_by("from framesift import select, coding_rate, StreamSampler")
    assert "numpy" in loaded
    assert not loaded & (HEAVY | {"zarr", "fsspec", "msgspec", "typer"})


@pytest.mark.parametrize("words", [["status"], ["select", "--budget", "3"], ["run", "--help"]])
def test_quick_commands_load_nothing_heavy(filled, words):
    argv = ["framesift", *words, "--store", filled]
    loaded = loaded_by(f"sys.argv = {argv!r}; from framesift.cli.main import main; main()")
    assert "typer" in loaded
    assert not loaded & HEAVY


def test_every_public_name_resolves():
    assert all(callable(getattr(framesift, name)) for name in framesift.__all__)
    assert not hasattr(framesift, "nothing")
