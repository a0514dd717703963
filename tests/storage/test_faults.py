"""Rival writers, and a disk that is really full."""

import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import made_up
import pytest
from command import call

from framesift import open_store
from framesift.storage.files import Folder
from framesift.storage.records import Annotation

# It runs where a small file system is mounted, which no other process sees.
FILL_UP = """
import os, sys
from pathlib import Path
import made_up
from framesift import open_store
from framesift.errors import StorageError

disk = sys.argv[1]
url, ballast = f"{disk}/store", Path(disk, "ballast")
store, held = made_up.filled(url, [0, 1], [2], [3]), {0, 1, 2, 3}
for work, change in [
    (lambda: made_up.add(store, [4]), {4}),
    (lambda: store.select(3), set()),
    (store.compact, set()),
    (lambda: store.forget(made_up.path(0)), {0}),
]:
    for blocks in range(20):  # so that it fills up at each file in turn
        free = os.statvfs(disk)
        ballast.write_bytes(bytes((free.f_bavail - blocks) * free.f_bsize))
        try:
            work()
            held ^= change
            break
        except StorageError as error:
            print(error)
            assert made_up.contents(open_store(url).table()) == made_up.expected(held)
            assert not store.check().problems and not list(Path(url).rglob("*.draft"))
        finally:
            ballast.unlink()
    else:
        sys.exit("it never had room")
assert made_up.contents(open_store(url).table()) == made_up.expected(held)
assert len(store.journal.latest().selections) == 1
"""


@pytest.fixture
def in_step(monkeypatch):
    """Hold two writers until both have decided on the same commit."""
    barrier, create = Barrier(2, timeout=60), Folder.create

    def start(*jobs):
        arrivals = []

        def create_together(*args):
            arrivals.append(args)
            if len(arrivals) <= 2:
                barrier.wait()
            return create(*args)

        monkeypatch.setattr(Folder, "create", create_together)
        with ThreadPoolExecutor(2) as threads:
            return [future.result() for future in list(map(threads.submit, jobs))]

    return start


def test_two_selects_at_once_pick_as_two_in_turn_do(any_store, tmp_path, in_step):
    calm = made_up.filled(str(tmp_path / "calm"), range(4))
    in_turn = [calm.select(6) for _ in range(2)]
    made_up.filled(any_store, range(4))
    at_once = in_step(*[lambda: open_store(any_store).select(6)] * 2)
    assert sorted(at_once, key=lambda result: result.selection) == in_turn
    assert len({pick.id for result in at_once for pick in result.samples}) == 12


def test_two_labels_at_once_lose_and_double_nothing(any_store, tmp_path, in_step):
    opened = made_up.filled(any_store, [0])
    for name, seconds in [("a.csv", [0, 1, 2]), ("b.csv", [2, 3])]:
        rows = [f"{made_up.sample(0, second)},car\n" for second in seconds]
        (tmp_path / name).write_text("".join(["id,label\n", *rows]))
    in_step(*(lambda n=n: open_store(any_store).label(tmp_path / n) for n in ("a.csv", "b.csv")))
    starts = sorted(annotation.start for annotation in opened.refresh().snapshot[Annotation].find())
    assert starts == [second * 1_000_000 for second in range(4)]


def test_a_disk_that_fills_at_any_file_says_so_and_keeps_a_sound_store(tmp_path):
    mount = 'mount -t tmpfs -o size=2m small "$0" && exec "$@"'
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if not shutil.which("unshare") or subprocess.run([*on_small_disk, "true"]).returncode:
        pytest.skip("no file system can be mounted here")
    done = subprocess.run(
        [*on_small_disk, sys.executable, "-c", FILL_UP, tmp_path],
        cwd=Path(made_up.__file__).parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert len(lines) >= 20
    assert all(line.endswith("the disk is full: free some space, and run again") for line in lines)


def test_a_write_that_is_cut_off_is_one_line_and_records_nothing(store):
    made_up.filled(store, range(4))
    words = "select", "--budget", 10, "--store", store
    done = call(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)))
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "journal/0000000001.json: File too large" in done.stderr
    assert (open_store(store).snapshot.selections, open_store(store).check().problems) == ([], [])
