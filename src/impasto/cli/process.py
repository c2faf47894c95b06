"""Process-wide settings, which the command line applies and the library never does."""

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from impasto.cli.console import silence
from impasto.errors import STOP_SIGNALS
from impasto.heap import allow_malloc_tuning

STDERR_DESCRIPTOR = 2

_owns_process = False


def take_over_process() -> None:
    """Apply the settings that only a program, and never a library, may choose."""
    global _owns_process
    from PIL import Image

    _owns_process = True
    atexit.register(_skip_last_collection)
    # Impasto has a higher limit of its own, which it checks on every picture.
    Image.MAX_IMAGE_PIXELS = None
    # tifffile logs damage before it raises an error, so the user would be told twice.
    logging.getLogger("tifffile").disabled = True
    # AV1's encoder writes a page of settings to the terminal, unless told to write errors only.
    os.environ.setdefault("SVT_LOG", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    allow_malloc_tuning()
    for kind in STOP_SIGNALS:
        # A signal that nohup or the shell has set to be ignored stays ignored.
        if signal.getsignal(kind) == signal.SIG_DFL:
            signal.signal(kind, _stop_as_on_ctrl_c)


@contextmanager
def loading() -> Iterator[None]:
    """Pause the garbage collector while libraries and networks load, and exempt them afterwards.

    They make millions of objects that all stay, and tracing those takes a third of the time.
    """
    if not _owns_process:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _skip_last_collection() -> None:
    """Spare Python the second that it takes at exit to trace torch's and transformers' objects."""
    gc.freeze()
    if "triton" in sys.modules:
        # timm imports Triton, whose bindings would now list their own objects as leaks. That comes
        # after all of Python's exit handlers, and there is no switch for it.
        silence(STDERR_DESCRIPTOR)


def _stop_as_on_ctrl_c(number: int, frame: FrameType | None) -> None:
    # A closing terminal signals twice, and the second must not cut the saving short.
    for kind in STOP_SIGNALS:
        if signal.getsignal(kind) == _stop_as_on_ctrl_c:
            signal.signal(kind, signal.SIG_IGN)
    raise KeyboardInterrupt
