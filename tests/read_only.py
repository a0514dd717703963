"""Run a command on a store that it cannot write to, even as root."""

import shutil
import subprocess

import pytest
from command import FRAMESIFT

MOUNT = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'


def call_read_only(store, *args):
    mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, str(store)]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"]).returncode:
        pytest.skip("no file system can be mounted here")
    command = [*mounted, *FRAMESIFT, *map(str, args), "--store", str(store)]
    return subprocess.run(command, capture_output=True, text=True)
