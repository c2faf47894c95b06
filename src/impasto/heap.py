"""Keeps glibc from handing freed maps back to the system between one layer and the next."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4
_KEPT, _DEFAULT_MMAP_MAX = 2**29, 65536
_glibc: ctypes.CDLL | None = None
"""Set once malloc is Impasto's to tune."""


def allow_malloc_tuning() -> None:
    """Let the process keep up to 512 MB that it has freed, in blocks of up to 32 MB.

    Memory that was handed back returns a page fault at a time: up to a fifth of a painting's time.
    This does nothing on other systems than glibc's, or where the user has tuned malloc.
    """
    global _glibc
    if platform.libc_ver()[0] == "glibc" and "MALLOC_TRIM_THRESHOLD_" not in os.environ:
        _glibc = ctypes.CDLL(None)
        _glibc.mallopt(_M_TRIM_THRESHOLD, _KEPT)
        _glibc.mallopt(_M_MMAP_THRESHOLD, 2**25)


@contextmanager
def reusing_large_blocks() -> Iterator[None]:
    """For loops that make and free the same large maps at each step. They go back at the end."""
    if libc := _glibc:
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        if libc:
            libc.mallopt(_M_MMAP_MAX, _DEFAULT_MMAP_MAX)
            libc.mallopt(_M_TRIM_THRESHOLD, _KEPT)
            libc.malloc_trim(0)
