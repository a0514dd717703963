"""Process-wide speed-ups, for the command and for Dask workers. The library never calls these."""

import ctypes
import os
import platform
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def keep_freed_memory() -> None:
    """Stop glibc from handing each temporary array back to the kernel, to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(M_TRIM_THRESHOLD, 256 * 2**20)


def favour_decoders() -> None:
    """Keep torch from starving the threads that decode video. Call this before torch's import."""
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # or else its idle threads spin
    sys.setswitchinterval(1e-4)  # its import holds the GIL, which a decoder needs for each packet
