"""Wait for files that are still being written."""

import fcntl
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from framesift.execution.progress import announce
from framesift.storage.files import S3
from framesift.tasks.ingest.discovery import ZARR, SourceFile, look_again

QUIET_SECONDS = 2.0  # a file unchanged for this long is taken to be whole
PATIENCE_SECONDS = 30.0


def settle(files: list[SourceFile]) -> tuple[list[SourceFile], list[SourceFile]]:
    """Wait for files that are being written. Return those at rest, and those that never were."""
    settled = {file.url: file for file in files}
    # An object on S3 appears whole.
    on_disk = (file for file in files if not file.url.startswith(S3) and file.stamp != ZARR)
    busy = [
        file
        for file in on_disk
        if abs(time.time() - file.modified) < QUIET_SECONDS or is_being_written(file.url)
    ]
    deadline = time.monotonic() + PATIENCE_SECONDS
    while busy and time.monotonic() < deadline:
        announce("Waiting for files that are being written")
        newest = max(file.modified for file in busy)
        time.sleep(min(QUIET_SECONDS, max(0.1, newest + QUIET_SECONDS - time.time())))
        busy = [
            now
            for file in busy
            if (now := look_again(file)).stamp != file.stamp or is_being_written(file.url)
        ]
        settled |= {file.url: file for file in busy}
    for file in busy:
        del settled[file.url]
    return list(settled.values()), busy


def is_being_written(path: str) -> bool:
    """Whether a program has it open to write, as a stalled copy does. Only Linux will tell."""
    if sys.platform == "linux":
        with suppress(OSError), Path(path).open("rb", buffering=0) as file:
            # A writer that comes while the lease is held sends a signal: choose a harmless one.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return os.fstat(file.fileno()).st_dev not in _network_devices()
    return False


def _network_devices() -> set[int]:
    """NFS and SMB refuse leases for reasons of their own."""
    mounts = map(str.split, Path("/proc/self/mountinfo").read_text(errors="replace").splitlines())
    return {
        os.makedev(*map(int, mount[2].split(":")))
        for mount in mounts
        if mount[mount.index("-") + 1].startswith(("nfs", "cifs", "smb"))
    }
