"""Keeps glibc from handing freed maps back to the system between one layer and the next."""

import ctypes
import os
import platform
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@cache
def reuse_freed_memory() -> None:
    """Let the process keep up to 512 MB that it has freed, unless its user has tuned malloc.

    Memory that was handed back returns a page fault at a time: up to a fifth of a painting's time.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_TRIM_THRESHOLD_" not in os.environ:
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**29)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**25)
