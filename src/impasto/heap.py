"""Keeps glibc from handing freed maps back to the system between one layer and the next."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# The numbers of mallopt's parameters, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_MMAP_MAX = -4

_DEFAULT_MMAP_MAX = 65536
_NEVER_TRIM = 2**31 - 1
_TRIM_THRESHOLD_BYTES = 2**29
_MMAP_THRESHOLD_BYTES = 2**25

_glibc: ctypes.CDLL | None = None
"""The C library, once `allow_malloc_tuning` has been called and applies."""


def allow_malloc_tuning() -> None:
    """Let the process keep up to 512 MB that it has freed, in blocks of up to 32 MB.

    Memory that was handed back returns a page fault at a time: up to a fifth of a painting's time.
    This does nothing on other systems than glibc's, or where the user has tuned malloc.
    """
    global _glibc
    if platform.libc_ver()[0] == "glibc" and "MALLOC_TRIM_THRESHOLD_" not in os.environ:
        _glibc = ctypes.CDLL(None)
        _glibc.mallopt(_M_TRIM_THRESHOLD, _TRIM_THRESHOLD_BYTES)
        _glibc.mallopt(_M_MMAP_THRESHOLD, _MMAP_THRESHOLD_BYTES)


@contextmanager
def reusing_large_blocks() -> Iterator[None]:
    """Keep all freed memory until the block ends, for loops that allocate the same large maps."""
    if libc := _glibc:
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, _NEVER_TRIM)
    try:
        yield
    finally:
        if libc:
            libc.mallopt(_M_MMAP_MAX, _DEFAULT_MMAP_MAX)
            libc.mallopt(_M_TRIM_THRESHOLD, _TRIM_THRESHOLD_BYTES)
            libc.malloc_trim(0)
